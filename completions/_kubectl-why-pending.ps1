
using namespace System.Management.Automation
using namespace System.Management.Automation.Language

Register-ArgumentCompleter -Native -CommandName 'kubectl-why-pending' -ScriptBlock {
    param($wordToComplete, $commandAst, $cursorPosition)

    $commandElements = $commandAst.CommandElements
    $command = @(
        'kubectl-why-pending'
        for ($i = 1; $i -lt $commandElements.Count; $i++) {
            $element = $commandElements[$i]
            if ($element -isnot [StringConstantExpressionAst] -or
                $element.StringConstantType -ne [StringConstantType]::BareWord -or
                $element.Value.StartsWith('-') -or
                $element.Value -eq $wordToComplete) {
                break
        }
        $element.Value
    }) -join ';'

    $completions = @(switch ($command) {
        'kubectl-why-pending' {
            [CompletionResult]::new('--scheduler-version', '--scheduler-version', [CompletionResultType]::ParameterName, 'The scheduler release to imitate [default: the server''s, or the nodes'' in a dump]')
            [CompletionResult]::new('--feature-gates', '--feature-gates', [CompletionResultType]::ParameterName, 'The scheduler''s feature gates, where they differ from its release''s defaults')
            [CompletionResult]::new('-f', '-f', [CompletionResultType]::ParameterName, 'Manifests: a file, a folder, or - for stdin. Repeatable')
            [CompletionResult]::new('--filename', '--filename', [CompletionResultType]::ParameterName, 'Manifests: a file, a folder, or - for stdin. Repeatable')
            [CompletionResult]::new('-k', '-k', [CompletionResultType]::ParameterName, 'Manifests from a kustomization folder')
            [CompletionResult]::new('--kustomize', '--kustomize', [CompletionResultType]::ParameterName, 'Manifests from a kustomization folder')
            [CompletionResult]::new('--without-node', '--without-node', [CompletionResultType]::ParameterName, 'What would a drain strand? Takes a name or a label selector. Repeatable')
            [CompletionResult]::new('--group-by', '--group-by', [CompletionResultType]::ParameterName, 'The node label to group pools by [default: the usual labels of pools]')
            [CompletionResult]::new('--emit', '--emit', [CompletionResultType]::ParameterName, 'Write the lasting remedy into a folder, as manifests and patches for Git')
            [CompletionResult]::new('--remedy', '--remedy', [CompletionResultType]::ParameterName, 'The remedy to apply or emit; -o wide shows the ids')
            [CompletionResult]::new('-n', '-n', [CompletionResultType]::ParameterName, 'Default: the context''s, or all of a dump')
            [CompletionResult]::new('--namespace', '--namespace', [CompletionResultType]::ParameterName, 'Default: the context''s, or all of a dump')
            [CompletionResult]::new('-A', '-A ', [CompletionResultType]::ParameterName, 'Look in every namespace')
            [CompletionResult]::new('--all-namespaces', '--all-namespaces', [CompletionResultType]::ParameterName, 'Look in every namespace')
            [CompletionResult]::new('-l', '-l', [CompletionResultType]::ParameterName, 'Only these labels, as in app=web,tier!=db')
            [CompletionResult]::new('--selector', '--selector', [CompletionResultType]::ParameterName, 'Only these labels, as in app=web,tier!=db')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'auto (honours NO_COLOR and pipes), always or never')
            [CompletionResult]::new('--dry-run', '--dry-run', [CompletionResultType]::ParameterName, 'Only show the writes (client, the default), or also have the API server check them (server)')
            [CompletionResult]::new('--from', '--from', [CompletionResultType]::ParameterName, 'Read a dump instead of a cluster: a file, folder or archive, or - for stdin. Repeatable')
            [CompletionResult]::new('--save', '--save', [CompletionResultType]::ParameterName, 'Save what was read, without secrets, for --from')
            [CompletionResult]::new('--now', '--now', [CompletionResultType]::ParameterName, 'Count ages from this time, such as 2026-08-23T12:30:00Z')
            [CompletionResult]::new('--timeout', '--timeout', [CompletionResultType]::ParameterName, 'Give up waiting after this long, such as 90s; 0 never does [default: 5m, but none for a watch, a log or a build]')
            [CompletionResult]::new('--kubeconfig', '--kubeconfig', [CompletionResultType]::ParameterName, 'The kubeconfig file to use')
            [CompletionResult]::new('--context', '--context', [CompletionResultType]::ParameterName, 'The kubeconfig context to use')
            [CompletionResult]::new('--cluster', '--cluster', [CompletionResultType]::ParameterName, 'The kubeconfig cluster to use')
            [CompletionResult]::new('--user', '--user', [CompletionResultType]::ParameterName, 'The kubeconfig user to use')
            [CompletionResult]::new('-s', '-s', [CompletionResultType]::ParameterName, 'The API server''s address')
            [CompletionResult]::new('--server', '--server', [CompletionResultType]::ParameterName, 'The API server''s address')
            [CompletionResult]::new('--token', '--token', [CompletionResultType]::ParameterName, 'A bearer token')
            [CompletionResult]::new('--username', '--username', [CompletionResultType]::ParameterName, 'The name for basic authentication')
            [CompletionResult]::new('--password', '--password', [CompletionResultType]::ParameterName, 'The password for basic authentication')
            [CompletionResult]::new('--as', '--as', [CompletionResultType]::ParameterName, 'Act as this user or service account')
            [CompletionResult]::new('--as-group', '--as-group', [CompletionResultType]::ParameterName, 'Act as a member of this group. Repeatable')
            [CompletionResult]::new('--as-uid', '--as-uid', [CompletionResultType]::ParameterName, 'Act with this user ID')
            [CompletionResult]::new('--as-user-extra', '--as-user-extra', [CompletionResultType]::ParameterName, 'Act with this extra attribute. Repeatable')
            [CompletionResult]::new('--certificate-authority', '--certificate-authority', [CompletionResultType]::ParameterName, 'The certificates that may sign the server''s')
            [CompletionResult]::new('--client-certificate', '--client-certificate', [CompletionResultType]::ParameterName, 'A client certificate')
            [CompletionResult]::new('--client-key', '--client-key', [CompletionResultType]::ParameterName, 'The client certificate''s key')
            [CompletionResult]::new('--insecure-skip-tls-verify', '--insecure-skip-tls-verify', [CompletionResultType]::ParameterName, 'Accept any server certificate, which lets others read the traffic')
            [CompletionResult]::new('--tls-server-name', '--tls-server-name', [CompletionResultType]::ParameterName, 'The name to expect in the server''s certificate')
            [CompletionResult]::new('--proxy-url', '--proxy-url', [CompletionResultType]::ParameterName, 'Reach the API server through this http, https or socks5 proxy')
            [CompletionResult]::new('--kuberc', '--kuberc', [CompletionResultType]::ParameterName, 'The kuberc file, whose policy says which credential plugins may run')
            [CompletionResult]::new('--match-server-version', '--match-server-version', [CompletionResultType]::ParameterName, 'Exit 1 unless the server''s version is kubectl''s')
            [CompletionResult]::new('--request-timeout', '--request-timeout', [CompletionResultType]::ParameterName, 'Give up on a single request after this long; 0 waits until --timeout')
            [CompletionResult]::new('--chunk-size', '--chunk-size', [CompletionResultType]::ParameterName, 'Objects to ask for in each request; 0 reads each list in one')
            [CompletionResult]::new('--disable-compression', '--disable-compression', [CompletionResultType]::ParameterName, 'Do not ask for compressed responses')
            [CompletionResult]::new('--warnings-as-errors', '--warnings-as-errors', [CompletionResultType]::ParameterName, 'Exit 1 if the server sends a warning')
            [CompletionResult]::new('--cache-dir', '--cache-dir', [CompletionResultType]::ParameterName, 'Accepted for kubectl''s sake; nothing is cached')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'From 6 up, log each request to stderr')
            [CompletionResult]::new('--v', '--v', [CompletionResultType]::ParameterName, 'From 6 up, log each request to stderr')
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'text, wide (nothing left out), json, yaml, name, or with -f markdown')
            [CompletionResult]::new('--output', '--output', [CompletionResultType]::ParameterName, 'text, wide (nothing left out), json, yaml, name, or with -f markdown')
            [CompletionResult]::new('--install-completer', '--install-completer', [CompletionResultType]::ParameterName, 'Set up Tab after a krew install')
            [CompletionResult]::new('-w', '-w', [CompletionResultType]::ParameterName, 'Keep following, and print what changes')
            [CompletionResult]::new('--watch', '--watch', [CompletionResultType]::ParameterName, 'Keep following, and print what changes')
            [CompletionResult]::new('-R', '-R ', [CompletionResultType]::ParameterName, 'Also read the subfolders of a -f folder')
            [CompletionResult]::new('--recursive', '--recursive', [CompletionResultType]::ParameterName, 'Also read the subfolders of a -f folder')
            [CompletionResult]::new('--audit', '--audit', [CompletionResultType]::ParameterName, 'What would get stuck on its next restart or rollout?')
            [CompletionResult]::new('--capacity', '--capacity', [CompletionResultType]::ParameterName, 'How many more replicas fit, and who holds the room? With --without-node, after that loss')
            [CompletionResult]::new('--fix', '--fix', [CompletionResultType]::ParameterName, 'Choose a remedy and apply it. With --yes alone, only evict the verified blockers of a deadlock')
            [CompletionResult]::new('--strict', '--strict', [CompletionResultType]::ParameterName, 'Also exit 3 for warnings and what was not checked')
            [CompletionResult]::new('-y', '-y', [CompletionResultType]::ParameterName, 'Do not ask for confirmation')
            [CompletionResult]::new('--yes', '--yes', [CompletionResultType]::ParameterName, 'Do not ask for confirmation')
            [CompletionResult]::new('--assume-complete', '--assume-complete', [CompletionResultType]::ParameterName, 'Treat kinds missing from the dump as empty')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('-V', '-V ', [CompletionResultType]::ParameterName, 'Print version')
            [CompletionResult]::new('--version', '--version', [CompletionResultType]::ParameterName, 'Print version')
            break
        }
    })

    $completions.Where{ $_.CompletionText -like "$wordToComplete*" } |
        Sort-Object -Property ListItemText
}
