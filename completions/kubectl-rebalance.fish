# Print an optspec for argparse to handle cmd's options that are independent of any subcommand.
function __fish_kubectl_rebalance_global_optspecs
    string join \n f/filename= k/kustomize= R/recursive all ttl= name= direct max-parallel= wait= min-available= force failback karmada-version= n/namespace= A/all-namespaces= l/selector= o/output= color= strict y/yes dry-run= from= assume-complete save= now= timeout= kubeconfig= context= cluster= user= s/server= token= username= password= as= as-group= as-uid= as-user-extra= certificate-authority= client-certificate= client-key= insecure-skip-tls-verify= tls-server-name= proxy-url= kuberc= match-server-version= request-timeout= chunk-size= disable-compression= warnings-as-errors= cache-dir= v/v= h/help install-completer= V/version
end

function __fish_kubectl_rebalance_needs_command
    # Figure out if the current invocation already has a command.
    set -l cmd (commandline -opc)
    set -e cmd[1]
    argparse -s (__fish_kubectl_rebalance_global_optspecs) -- $cmd 2>/dev/null
    or return
    if set -q argv[1]
        # Also print the command, so this can be used to figure out what it is.
        echo $argv[1]
        return 1
    end
    return 0
end

function __fish_kubectl_rebalance_using_subcommand
    set -l cmd (__fish_kubectl_rebalance_needs_command)
    test -z "$cmd"
    and return 1
    contains -- $cmd[1] $argv
end

complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_needs_command" -s f -l filename -d 'Manifests: a file, a folder, or - for stdin. Repeatable' -r -F
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_needs_command" -s k -l kustomize -d 'Manifests from a kustomization folder' -r -f -a "(__fish_complete_directories)"
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_needs_command" -l ttl -d 'Have the rebalancer deleted this long after it finishes' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_needs_command" -l name -d 'The rebalancer\'s name [default: a new one]' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_needs_command" -l max-parallel -d 'Rebalance this many at a time, and wait for their health before the next' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_needs_command" -l wait -d 'Follow it until it is scheduled (the default) or healthy, or not at all (none)' -r -f -a "none\t''
scheduled\t''
healthy\t''"
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_needs_command" -l min-available -d 'Refuse if less than this percentage of a workload could stay up' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_needs_command" -l karmada-version -d 'The release of Karmada [default: by its CRDs, or else each]' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_needs_command" -s n -l namespace -d 'Default: the context\'s, or all of a dump' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_needs_command" -s A -l all-namespaces -d 'Look in every namespace' -r -f -a "true\t''
false\t''"
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_needs_command" -s l -l selector -d 'Only these labels, as in app=web,tier!=db' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_needs_command" -s o -l output -d 'text, wide (nothing left out), json, yaml or name' -r -f -a "text\t''
wide\t''
json\t''
yaml\t''
name\t''"
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_needs_command" -l color -d 'auto (honours NO_COLOR and pipes), always or never' -r -f -a "auto\t''
always\t''
never\t''"
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_needs_command" -l dry-run -d 'Only show the writes (client, the default), or also have the API server check them (server)' -r -f -a "none\t''
client\t''
server\t''"
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_needs_command" -l from -d 'Read a dump instead of a cluster: a file, folder or archive, or - for stdin. Repeatable' -r -F
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_needs_command" -l save -d 'Save what was read, without secrets, for --from' -r -F
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_needs_command" -l now -d 'Count ages from this time, such as 2026-08-23T12:30:00Z' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_needs_command" -l timeout -d 'Give up waiting after this long, such as 90s; 0 never does [default: 5m, but none for a watch, a log or a build]' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_needs_command" -l kubeconfig -d 'The kubeconfig file to use' -r -F
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_needs_command" -l context -d 'The kubeconfig context to use' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_needs_command" -l cluster -d 'The kubeconfig cluster to use' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_needs_command" -l user -d 'The kubeconfig user to use' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_needs_command" -s s -l server -d 'The API server\'s address' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_needs_command" -l token -d 'A bearer token' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_needs_command" -l username -d 'The name for basic authentication' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_needs_command" -l password -d 'The password for basic authentication' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_needs_command" -l as -d 'Act as this user or service account' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_needs_command" -l as-group -d 'Act as a member of this group. Repeatable' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_needs_command" -l as-uid -d 'Act with this user ID' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_needs_command" -l as-user-extra -d 'Act with this extra attribute. Repeatable' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_needs_command" -l certificate-authority -d 'The certificates that may sign the server\'s' -r -F
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_needs_command" -l client-certificate -d 'A client certificate' -r -F
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_needs_command" -l client-key -d 'The client certificate\'s key' -r -F
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_needs_command" -l insecure-skip-tls-verify -d 'Accept any server certificate, which lets others read the traffic' -r -f -a "true\t''
false\t''"
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_needs_command" -l tls-server-name -d 'The name to expect in the server\'s certificate' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_needs_command" -l proxy-url -d 'Reach the API server through this http, https or socks5 proxy' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_needs_command" -l kuberc -d 'The kuberc file, whose policy says which credential plugins may run' -r -F
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_needs_command" -l match-server-version -d 'Exit 1 unless the server\'s version is kubectl\'s' -r -f -a "true\t''
false\t''"
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_needs_command" -l request-timeout -d 'Give up on a single request after this long; 0 waits until --timeout' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_needs_command" -l chunk-size -d 'Objects to ask for in each request; 0 reads each list in one' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_needs_command" -l disable-compression -d 'Do not ask for compressed responses' -r -f -a "true\t''
false\t''"
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_needs_command" -l warnings-as-errors -d 'Exit 1 if the server sends a warning' -r -f -a "true\t''
false\t''"
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_needs_command" -l cache-dir -d 'Accepted for kubectl\'s sake; nothing is cached' -r -f -a "(__fish_complete_directories)"
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_needs_command" -s v -l v -d 'From 6 up, log each request to stderr' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_needs_command" -l install-completer -d 'Set up Tab after a krew install' -r -f -a "(__fish_complete_directories)"
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_needs_command" -s R -l recursive -d 'Also read the subfolders of a -f folder'
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_needs_command" -l all -d 'Every workload in scope that this would affect'
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_needs_command" -l direct -d 'Set the trigger on the bindings, with no rebalancer'
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_needs_command" -l force -d 'Go ahead in spite of a refusal, unless the workload would be removed everywhere'
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_needs_command" -l failback -d 'Return to the first affinity group, which before v1.19 a rebalance does not'
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_needs_command" -l strict -d 'Also exit 3 for warnings and what was not checked'
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_needs_command" -s y -l yes -d 'Do not ask for confirmation'
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_needs_command" -l assume-complete -d 'Treat kinds missing from the dump as empty'
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_needs_command" -s h -l help -d 'Print help'
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_needs_command" -s V -l version -d 'Print version'
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_needs_command" -a "plan" -d 'Predict a rebalance; with no workload named, of all that would move'
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_needs_command" -a "explain" -d 'Say why a workload is where it is; with none named, all that are unscheduled or unhealthy'
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_needs_command" -a "status" -d 'Show the rebalancers, their TTLs, and what came of them'
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_needs_command" -a "cancel" -d 'Remove pending triggers, and our own unfinished rebalancers'
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_needs_command" -a "ttl" -d 'Set the TTL of a rebalancer, and make it hold'
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_needs_command" -a "gc" -d 'Delete the expired rebalancers; with -n, only those for that namespace'
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand plan" -s f -l filename -d 'Manifests: a file, a folder, or - for stdin. Repeatable' -r -F
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand plan" -s k -l kustomize -d 'Manifests from a kustomization folder' -r -f -a "(__fish_complete_directories)"
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand plan" -l without-cluster -d 'Show where the workloads of this cluster go if it is drained or lost. Repeatable' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand plan" -l wait -d 'Follow it until it is scheduled (the default) or healthy, or not at all (none)' -r -f -a "none\t''
scheduled\t''
healthy\t''"
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand plan" -l min-available -d 'Refuse if less than this percentage of a workload could stay up' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand plan" -l karmada-version -d 'The release of Karmada [default: by its CRDs, or else each]' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand plan" -s n -l namespace -d 'Default: the context\'s, or all of a dump' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand plan" -s A -l all-namespaces -d 'Look in every namespace' -r -f -a "true\t''
false\t''"
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand plan" -s l -l selector -d 'Only these labels, as in app=web,tier!=db' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand plan" -s o -l output -d 'text, wide (nothing left out), json, yaml or name' -r -f -a "text\t''
wide\t''
json\t''
yaml\t''
name\t''"
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand plan" -l color -d 'auto (honours NO_COLOR and pipes), always or never' -r -f -a "auto\t''
always\t''
never\t''"
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand plan" -l dry-run -d 'Only show the writes (client, the default), or also have the API server check them (server)' -r -f -a "none\t''
client\t''
server\t''"
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand plan" -l from -d 'Read a dump instead of a cluster: a file, folder or archive, or - for stdin. Repeatable' -r -F
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand plan" -l save -d 'Save what was read, without secrets, for --from' -r -F
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand plan" -l now -d 'Count ages from this time, such as 2026-08-23T12:30:00Z' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand plan" -l timeout -d 'Give up waiting after this long, such as 90s; 0 never does [default: 5m, but none for a watch, a log or a build]' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand plan" -l kubeconfig -d 'The kubeconfig file to use' -r -F
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand plan" -l context -d 'The kubeconfig context to use' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand plan" -l cluster -d 'The kubeconfig cluster to use' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand plan" -l user -d 'The kubeconfig user to use' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand plan" -s s -l server -d 'The API server\'s address' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand plan" -l token -d 'A bearer token' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand plan" -l username -d 'The name for basic authentication' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand plan" -l password -d 'The password for basic authentication' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand plan" -l as -d 'Act as this user or service account' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand plan" -l as-group -d 'Act as a member of this group. Repeatable' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand plan" -l as-uid -d 'Act with this user ID' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand plan" -l as-user-extra -d 'Act with this extra attribute. Repeatable' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand plan" -l certificate-authority -d 'The certificates that may sign the server\'s' -r -F
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand plan" -l client-certificate -d 'A client certificate' -r -F
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand plan" -l client-key -d 'The client certificate\'s key' -r -F
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand plan" -l insecure-skip-tls-verify -d 'Accept any server certificate, which lets others read the traffic' -r -f -a "true\t''
false\t''"
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand plan" -l tls-server-name -d 'The name to expect in the server\'s certificate' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand plan" -l proxy-url -d 'Reach the API server through this http, https or socks5 proxy' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand plan" -l kuberc -d 'The kuberc file, whose policy says which credential plugins may run' -r -F
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand plan" -l match-server-version -d 'Exit 1 unless the server\'s version is kubectl\'s' -r -f -a "true\t''
false\t''"
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand plan" -l request-timeout -d 'Give up on a single request after this long; 0 waits until --timeout' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand plan" -l chunk-size -d 'Objects to ask for in each request; 0 reads each list in one' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand plan" -l disable-compression -d 'Do not ask for compressed responses' -r -f -a "true\t''
false\t''"
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand plan" -l warnings-as-errors -d 'Exit 1 if the server sends a warning' -r -f -a "true\t''
false\t''"
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand plan" -l cache-dir -d 'Accepted for kubectl\'s sake; nothing is cached' -r -f -a "(__fish_complete_directories)"
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand plan" -s v -l v -d 'From 6 up, log each request to stderr' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand plan" -s R -l recursive -d 'Also read the subfolders of a -f folder'
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand plan" -l all -d 'Every workload in scope that this would affect'
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand plan" -l exit-code -d 'Exit 4 if a rebalance would move anything, or 3 if one is refused'
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand plan" -l force -d 'Go ahead in spite of a refusal, unless the workload would be removed everywhere'
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand plan" -l failback -d 'Return to the first affinity group, which before v1.19 a rebalance does not'
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand plan" -l strict -d 'Also exit 3 for warnings and what was not checked'
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand plan" -s y -l yes -d 'Do not ask for confirmation'
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand plan" -l assume-complete -d 'Treat kinds missing from the dump as empty'
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand plan" -s h -l help -d 'Print help'
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand explain" -s f -l filename -d 'Manifests: a file, a folder, or - for stdin. Repeatable' -r -F
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand explain" -s k -l kustomize -d 'Manifests from a kustomization folder' -r -f -a "(__fish_complete_directories)"
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand explain" -l wait -d 'Follow it until it is scheduled (the default) or healthy, or not at all (none)' -r -f -a "none\t''
scheduled\t''
healthy\t''"
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand explain" -l min-available -d 'Refuse if less than this percentage of a workload could stay up' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand explain" -l karmada-version -d 'The release of Karmada [default: by its CRDs, or else each]' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand explain" -s n -l namespace -d 'Default: the context\'s, or all of a dump' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand explain" -s A -l all-namespaces -d 'Look in every namespace' -r -f -a "true\t''
false\t''"
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand explain" -s l -l selector -d 'Only these labels, as in app=web,tier!=db' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand explain" -s o -l output -d 'text, wide (nothing left out), json, yaml or name' -r -f -a "text\t''
wide\t''
json\t''
yaml\t''
name\t''"
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand explain" -l color -d 'auto (honours NO_COLOR and pipes), always or never' -r -f -a "auto\t''
always\t''
never\t''"
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand explain" -l dry-run -d 'Only show the writes (client, the default), or also have the API server check them (server)' -r -f -a "none\t''
client\t''
server\t''"
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand explain" -l from -d 'Read a dump instead of a cluster: a file, folder or archive, or - for stdin. Repeatable' -r -F
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand explain" -l save -d 'Save what was read, without secrets, for --from' -r -F
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand explain" -l now -d 'Count ages from this time, such as 2026-08-23T12:30:00Z' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand explain" -l timeout -d 'Give up waiting after this long, such as 90s; 0 never does [default: 5m, but none for a watch, a log or a build]' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand explain" -l kubeconfig -d 'The kubeconfig file to use' -r -F
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand explain" -l context -d 'The kubeconfig context to use' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand explain" -l cluster -d 'The kubeconfig cluster to use' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand explain" -l user -d 'The kubeconfig user to use' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand explain" -s s -l server -d 'The API server\'s address' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand explain" -l token -d 'A bearer token' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand explain" -l username -d 'The name for basic authentication' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand explain" -l password -d 'The password for basic authentication' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand explain" -l as -d 'Act as this user or service account' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand explain" -l as-group -d 'Act as a member of this group. Repeatable' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand explain" -l as-uid -d 'Act with this user ID' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand explain" -l as-user-extra -d 'Act with this extra attribute. Repeatable' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand explain" -l certificate-authority -d 'The certificates that may sign the server\'s' -r -F
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand explain" -l client-certificate -d 'A client certificate' -r -F
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand explain" -l client-key -d 'The client certificate\'s key' -r -F
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand explain" -l insecure-skip-tls-verify -d 'Accept any server certificate, which lets others read the traffic' -r -f -a "true\t''
false\t''"
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand explain" -l tls-server-name -d 'The name to expect in the server\'s certificate' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand explain" -l proxy-url -d 'Reach the API server through this http, https or socks5 proxy' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand explain" -l kuberc -d 'The kuberc file, whose policy says which credential plugins may run' -r -F
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand explain" -l match-server-version -d 'Exit 1 unless the server\'s version is kubectl\'s' -r -f -a "true\t''
false\t''"
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand explain" -l request-timeout -d 'Give up on a single request after this long; 0 waits until --timeout' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand explain" -l chunk-size -d 'Objects to ask for in each request; 0 reads each list in one' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand explain" -l disable-compression -d 'Do not ask for compressed responses' -r -f -a "true\t''
false\t''"
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand explain" -l warnings-as-errors -d 'Exit 1 if the server sends a warning' -r -f -a "true\t''
false\t''"
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand explain" -l cache-dir -d 'Accepted for kubectl\'s sake; nothing is cached' -r -f -a "(__fish_complete_directories)"
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand explain" -s v -l v -d 'From 6 up, log each request to stderr' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand explain" -s R -l recursive -d 'Also read the subfolders of a -f folder'
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand explain" -l all -d 'Every workload in scope that this would affect'
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand explain" -l force -d 'Go ahead in spite of a refusal, unless the workload would be removed everywhere'
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand explain" -l failback -d 'Return to the first affinity group, which before v1.19 a rebalance does not'
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand explain" -l strict -d 'Also exit 3 for warnings and what was not checked'
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand explain" -s y -l yes -d 'Do not ask for confirmation'
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand explain" -l assume-complete -d 'Treat kinds missing from the dump as empty'
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand explain" -s h -l help -d 'Print help'
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand status" -l wait -d 'Follow it until it is scheduled (the default) or healthy, or not at all (none)' -r -f -a "none\t''
scheduled\t''
healthy\t''"
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand status" -l min-available -d 'Refuse if less than this percentage of a workload could stay up' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand status" -l karmada-version -d 'The release of Karmada [default: by its CRDs, or else each]' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand status" -s n -l namespace -d 'Default: the context\'s, or all of a dump' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand status" -s A -l all-namespaces -d 'Look in every namespace' -r -f -a "true\t''
false\t''"
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand status" -s l -l selector -d 'Only these labels, as in app=web,tier!=db' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand status" -s o -l output -d 'text, wide (nothing left out), json, yaml or name' -r -f -a "text\t''
wide\t''
json\t''
yaml\t''
name\t''"
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand status" -l color -d 'auto (honours NO_COLOR and pipes), always or never' -r -f -a "auto\t''
always\t''
never\t''"
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand status" -l dry-run -d 'Only show the writes (client, the default), or also have the API server check them (server)' -r -f -a "none\t''
client\t''
server\t''"
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand status" -l from -d 'Read a dump instead of a cluster: a file, folder or archive, or - for stdin. Repeatable' -r -F
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand status" -l save -d 'Save what was read, without secrets, for --from' -r -F
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand status" -l now -d 'Count ages from this time, such as 2026-08-23T12:30:00Z' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand status" -l timeout -d 'Give up waiting after this long, such as 90s; 0 never does [default: 5m, but none for a watch, a log or a build]' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand status" -l kubeconfig -d 'The kubeconfig file to use' -r -F
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand status" -l context -d 'The kubeconfig context to use' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand status" -l cluster -d 'The kubeconfig cluster to use' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand status" -l user -d 'The kubeconfig user to use' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand status" -s s -l server -d 'The API server\'s address' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand status" -l token -d 'A bearer token' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand status" -l username -d 'The name for basic authentication' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand status" -l password -d 'The password for basic authentication' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand status" -l as -d 'Act as this user or service account' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand status" -l as-group -d 'Act as a member of this group. Repeatable' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand status" -l as-uid -d 'Act with this user ID' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand status" -l as-user-extra -d 'Act with this extra attribute. Repeatable' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand status" -l certificate-authority -d 'The certificates that may sign the server\'s' -r -F
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand status" -l client-certificate -d 'A client certificate' -r -F
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand status" -l client-key -d 'The client certificate\'s key' -r -F
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand status" -l insecure-skip-tls-verify -d 'Accept any server certificate, which lets others read the traffic' -r -f -a "true\t''
false\t''"
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand status" -l tls-server-name -d 'The name to expect in the server\'s certificate' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand status" -l proxy-url -d 'Reach the API server through this http, https or socks5 proxy' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand status" -l kuberc -d 'The kuberc file, whose policy says which credential plugins may run' -r -F
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand status" -l match-server-version -d 'Exit 1 unless the server\'s version is kubectl\'s' -r -f -a "true\t''
false\t''"
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand status" -l request-timeout -d 'Give up on a single request after this long; 0 waits until --timeout' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand status" -l chunk-size -d 'Objects to ask for in each request; 0 reads each list in one' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand status" -l disable-compression -d 'Do not ask for compressed responses' -r -f -a "true\t''
false\t''"
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand status" -l warnings-as-errors -d 'Exit 1 if the server sends a warning' -r -f -a "true\t''
false\t''"
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand status" -l cache-dir -d 'Accepted for kubectl\'s sake; nothing is cached' -r -f -a "(__fish_complete_directories)"
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand status" -s v -l v -d 'From 6 up, log each request to stderr' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand status" -s w -l watch -d 'Keep following, and print what changes'
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand status" -l force -d 'Go ahead in spite of a refusal, unless the workload would be removed everywhere'
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand status" -l failback -d 'Return to the first affinity group, which before v1.19 a rebalance does not'
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand status" -l strict -d 'Also exit 3 for warnings and what was not checked'
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand status" -s y -l yes -d 'Do not ask for confirmation'
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand status" -l assume-complete -d 'Treat kinds missing from the dump as empty'
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand status" -s h -l help -d 'Print help'
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand cancel" -s f -l filename -d 'Manifests: a file, a folder, or - for stdin. Repeatable' -r -F
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand cancel" -s k -l kustomize -d 'Manifests from a kustomization folder' -r -f -a "(__fish_complete_directories)"
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand cancel" -l wait -d 'Follow it until it is scheduled (the default) or healthy, or not at all (none)' -r -f -a "none\t''
scheduled\t''
healthy\t''"
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand cancel" -l min-available -d 'Refuse if less than this percentage of a workload could stay up' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand cancel" -l karmada-version -d 'The release of Karmada [default: by its CRDs, or else each]' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand cancel" -s n -l namespace -d 'Default: the context\'s, or all of a dump' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand cancel" -s A -l all-namespaces -d 'Look in every namespace' -r -f -a "true\t''
false\t''"
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand cancel" -s l -l selector -d 'Only these labels, as in app=web,tier!=db' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand cancel" -s o -l output -d 'text, wide (nothing left out), json, yaml or name' -r -f -a "text\t''
wide\t''
json\t''
yaml\t''
name\t''"
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand cancel" -l color -d 'auto (honours NO_COLOR and pipes), always or never' -r -f -a "auto\t''
always\t''
never\t''"
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand cancel" -l dry-run -d 'Only show the writes (client, the default), or also have the API server check them (server)' -r -f -a "none\t''
client\t''
server\t''"
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand cancel" -l from -d 'Read a dump instead of a cluster: a file, folder or archive, or - for stdin. Repeatable' -r -F
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand cancel" -l save -d 'Save what was read, without secrets, for --from' -r -F
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand cancel" -l now -d 'Count ages from this time, such as 2026-08-23T12:30:00Z' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand cancel" -l timeout -d 'Give up waiting after this long, such as 90s; 0 never does [default: 5m, but none for a watch, a log or a build]' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand cancel" -l kubeconfig -d 'The kubeconfig file to use' -r -F
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand cancel" -l context -d 'The kubeconfig context to use' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand cancel" -l cluster -d 'The kubeconfig cluster to use' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand cancel" -l user -d 'The kubeconfig user to use' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand cancel" -s s -l server -d 'The API server\'s address' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand cancel" -l token -d 'A bearer token' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand cancel" -l username -d 'The name for basic authentication' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand cancel" -l password -d 'The password for basic authentication' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand cancel" -l as -d 'Act as this user or service account' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand cancel" -l as-group -d 'Act as a member of this group. Repeatable' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand cancel" -l as-uid -d 'Act with this user ID' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand cancel" -l as-user-extra -d 'Act with this extra attribute. Repeatable' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand cancel" -l certificate-authority -d 'The certificates that may sign the server\'s' -r -F
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand cancel" -l client-certificate -d 'A client certificate' -r -F
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand cancel" -l client-key -d 'The client certificate\'s key' -r -F
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand cancel" -l insecure-skip-tls-verify -d 'Accept any server certificate, which lets others read the traffic' -r -f -a "true\t''
false\t''"
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand cancel" -l tls-server-name -d 'The name to expect in the server\'s certificate' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand cancel" -l proxy-url -d 'Reach the API server through this http, https or socks5 proxy' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand cancel" -l kuberc -d 'The kuberc file, whose policy says which credential plugins may run' -r -F
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand cancel" -l match-server-version -d 'Exit 1 unless the server\'s version is kubectl\'s' -r -f -a "true\t''
false\t''"
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand cancel" -l request-timeout -d 'Give up on a single request after this long; 0 waits until --timeout' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand cancel" -l chunk-size -d 'Objects to ask for in each request; 0 reads each list in one' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand cancel" -l disable-compression -d 'Do not ask for compressed responses' -r -f -a "true\t''
false\t''"
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand cancel" -l warnings-as-errors -d 'Exit 1 if the server sends a warning' -r -f -a "true\t''
false\t''"
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand cancel" -l cache-dir -d 'Accepted for kubectl\'s sake; nothing is cached' -r -f -a "(__fish_complete_directories)"
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand cancel" -s v -l v -d 'From 6 up, log each request to stderr' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand cancel" -s R -l recursive -d 'Also read the subfolders of a -f folder'
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand cancel" -l all -d 'Every workload in scope that this would affect'
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand cancel" -l force -d 'Go ahead in spite of a refusal, unless the workload would be removed everywhere'
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand cancel" -l failback -d 'Return to the first affinity group, which before v1.19 a rebalance does not'
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand cancel" -l strict -d 'Also exit 3 for warnings and what was not checked'
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand cancel" -s y -l yes -d 'Do not ask for confirmation'
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand cancel" -l assume-complete -d 'Treat kinds missing from the dump as empty'
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand cancel" -s h -l help -d 'Print help'
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand ttl" -l wait -d 'Follow it until it is scheduled (the default) or healthy, or not at all (none)' -r -f -a "none\t''
scheduled\t''
healthy\t''"
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand ttl" -l min-available -d 'Refuse if less than this percentage of a workload could stay up' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand ttl" -l karmada-version -d 'The release of Karmada [default: by its CRDs, or else each]' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand ttl" -s n -l namespace -d 'Default: the context\'s, or all of a dump' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand ttl" -s A -l all-namespaces -d 'Look in every namespace' -r -f -a "true\t''
false\t''"
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand ttl" -s l -l selector -d 'Only these labels, as in app=web,tier!=db' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand ttl" -s o -l output -d 'text, wide (nothing left out), json, yaml or name' -r -f -a "text\t''
wide\t''
json\t''
yaml\t''
name\t''"
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand ttl" -l color -d 'auto (honours NO_COLOR and pipes), always or never' -r -f -a "auto\t''
always\t''
never\t''"
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand ttl" -l dry-run -d 'Only show the writes (client, the default), or also have the API server check them (server)' -r -f -a "none\t''
client\t''
server\t''"
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand ttl" -l from -d 'Read a dump instead of a cluster: a file, folder or archive, or - for stdin. Repeatable' -r -F
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand ttl" -l save -d 'Save what was read, without secrets, for --from' -r -F
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand ttl" -l now -d 'Count ages from this time, such as 2026-08-23T12:30:00Z' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand ttl" -l timeout -d 'Give up waiting after this long, such as 90s; 0 never does [default: 5m, but none for a watch, a log or a build]' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand ttl" -l kubeconfig -d 'The kubeconfig file to use' -r -F
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand ttl" -l context -d 'The kubeconfig context to use' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand ttl" -l cluster -d 'The kubeconfig cluster to use' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand ttl" -l user -d 'The kubeconfig user to use' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand ttl" -s s -l server -d 'The API server\'s address' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand ttl" -l token -d 'A bearer token' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand ttl" -l username -d 'The name for basic authentication' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand ttl" -l password -d 'The password for basic authentication' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand ttl" -l as -d 'Act as this user or service account' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand ttl" -l as-group -d 'Act as a member of this group. Repeatable' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand ttl" -l as-uid -d 'Act with this user ID' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand ttl" -l as-user-extra -d 'Act with this extra attribute. Repeatable' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand ttl" -l certificate-authority -d 'The certificates that may sign the server\'s' -r -F
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand ttl" -l client-certificate -d 'A client certificate' -r -F
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand ttl" -l client-key -d 'The client certificate\'s key' -r -F
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand ttl" -l insecure-skip-tls-verify -d 'Accept any server certificate, which lets others read the traffic' -r -f -a "true\t''
false\t''"
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand ttl" -l tls-server-name -d 'The name to expect in the server\'s certificate' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand ttl" -l proxy-url -d 'Reach the API server through this http, https or socks5 proxy' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand ttl" -l kuberc -d 'The kuberc file, whose policy says which credential plugins may run' -r -F
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand ttl" -l match-server-version -d 'Exit 1 unless the server\'s version is kubectl\'s' -r -f -a "true\t''
false\t''"
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand ttl" -l request-timeout -d 'Give up on a single request after this long; 0 waits until --timeout' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand ttl" -l chunk-size -d 'Objects to ask for in each request; 0 reads each list in one' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand ttl" -l disable-compression -d 'Do not ask for compressed responses' -r -f -a "true\t''
false\t''"
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand ttl" -l warnings-as-errors -d 'Exit 1 if the server sends a warning' -r -f -a "true\t''
false\t''"
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand ttl" -l cache-dir -d 'Accepted for kubectl\'s sake; nothing is cached' -r -f -a "(__fish_complete_directories)"
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand ttl" -s v -l v -d 'From 6 up, log each request to stderr' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand ttl" -l force -d 'Go ahead in spite of a refusal, unless the workload would be removed everywhere'
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand ttl" -l failback -d 'Return to the first affinity group, which before v1.19 a rebalance does not'
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand ttl" -l strict -d 'Also exit 3 for warnings and what was not checked'
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand ttl" -s y -l yes -d 'Do not ask for confirmation'
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand ttl" -l assume-complete -d 'Treat kinds missing from the dump as empty'
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand ttl" -s h -l help -d 'Print help'
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand gc" -l older-than -d 'Also those with no TTL that finished this long ago, such as 7d' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand gc" -l wait -d 'Follow it until it is scheduled (the default) or healthy, or not at all (none)' -r -f -a "none\t''
scheduled\t''
healthy\t''"
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand gc" -l min-available -d 'Refuse if less than this percentage of a workload could stay up' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand gc" -l karmada-version -d 'The release of Karmada [default: by its CRDs, or else each]' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand gc" -s n -l namespace -d 'Default: the context\'s, or all of a dump' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand gc" -s A -l all-namespaces -d 'Look in every namespace' -r -f -a "true\t''
false\t''"
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand gc" -s l -l selector -d 'Only these labels, as in app=web,tier!=db' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand gc" -s o -l output -d 'text, wide (nothing left out), json, yaml or name' -r -f -a "text\t''
wide\t''
json\t''
yaml\t''
name\t''"
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand gc" -l color -d 'auto (honours NO_COLOR and pipes), always or never' -r -f -a "auto\t''
always\t''
never\t''"
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand gc" -l dry-run -d 'Only show the writes (client, the default), or also have the API server check them (server)' -r -f -a "none\t''
client\t''
server\t''"
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand gc" -l from -d 'Read a dump instead of a cluster: a file, folder or archive, or - for stdin. Repeatable' -r -F
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand gc" -l save -d 'Save what was read, without secrets, for --from' -r -F
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand gc" -l now -d 'Count ages from this time, such as 2026-08-23T12:30:00Z' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand gc" -l timeout -d 'Give up waiting after this long, such as 90s; 0 never does [default: 5m, but none for a watch, a log or a build]' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand gc" -l kubeconfig -d 'The kubeconfig file to use' -r -F
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand gc" -l context -d 'The kubeconfig context to use' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand gc" -l cluster -d 'The kubeconfig cluster to use' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand gc" -l user -d 'The kubeconfig user to use' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand gc" -s s -l server -d 'The API server\'s address' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand gc" -l token -d 'A bearer token' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand gc" -l username -d 'The name for basic authentication' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand gc" -l password -d 'The password for basic authentication' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand gc" -l as -d 'Act as this user or service account' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand gc" -l as-group -d 'Act as a member of this group. Repeatable' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand gc" -l as-uid -d 'Act with this user ID' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand gc" -l as-user-extra -d 'Act with this extra attribute. Repeatable' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand gc" -l certificate-authority -d 'The certificates that may sign the server\'s' -r -F
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand gc" -l client-certificate -d 'A client certificate' -r -F
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand gc" -l client-key -d 'The client certificate\'s key' -r -F
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand gc" -l insecure-skip-tls-verify -d 'Accept any server certificate, which lets others read the traffic' -r -f -a "true\t''
false\t''"
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand gc" -l tls-server-name -d 'The name to expect in the server\'s certificate' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand gc" -l proxy-url -d 'Reach the API server through this http, https or socks5 proxy' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand gc" -l kuberc -d 'The kuberc file, whose policy says which credential plugins may run' -r -F
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand gc" -l match-server-version -d 'Exit 1 unless the server\'s version is kubectl\'s' -r -f -a "true\t''
false\t''"
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand gc" -l request-timeout -d 'Give up on a single request after this long; 0 waits until --timeout' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand gc" -l chunk-size -d 'Objects to ask for in each request; 0 reads each list in one' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand gc" -l disable-compression -d 'Do not ask for compressed responses' -r -f -a "true\t''
false\t''"
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand gc" -l warnings-as-errors -d 'Exit 1 if the server sends a warning' -r -f -a "true\t''
false\t''"
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand gc" -l cache-dir -d 'Accepted for kubectl\'s sake; nothing is cached' -r -f -a "(__fish_complete_directories)"
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand gc" -s v -l v -d 'From 6 up, log each request to stderr' -r
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand gc" -l force -d 'Go ahead in spite of a refusal, unless the workload would be removed everywhere'
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand gc" -l failback -d 'Return to the first affinity group, which before v1.19 a rebalance does not'
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand gc" -l strict -d 'Also exit 3 for warnings and what was not checked'
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand gc" -s y -l yes -d 'Do not ask for confirmation'
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand gc" -l assume-complete -d 'Treat kinds missing from the dump as empty'
complete -c kubectl-rebalance -n "__fish_kubectl_rebalance_using_subcommand gc" -s h -l help -d 'Print help'
