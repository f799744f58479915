# Print an optspec for argparse to handle cmd's options that are independent of any subcommand.
function __fish_kubectl_buildmgr_global_optspecs
    string join \n member= instance= image= n/namespace= A/all-namespaces= l/selector= o/output= color= strict y/yes dry-run= from= assume-complete save= now= timeout= kubeconfig= context= cluster= user= s/server= token= username= password= as= as-group= as-uid= as-user-extra= certificate-authority= client-certificate= client-key= insecure-skip-tls-verify= tls-server-name= proxy-url= kuberc= match-server-version= request-timeout= chunk-size= disable-compression= warnings-as-errors= cache-dir= v/v= h/help install-completer= V/version
end

function __fish_kubectl_buildmgr_needs_command
    # Figure out if the current invocation already has a command.
    set -l cmd (commandline -opc)
    set -e cmd[1]
    argparse -s (__fish_kubectl_buildmgr_global_optspecs) -- $cmd 2>/dev/null
    or return
    if set -q argv[1]
        # Also print the command, so this can be used to figure out what it is.
        echo $argv[1]
        return 1
    end
    return 0
end

function __fish_kubectl_buildmgr_using_subcommand
    set -l cmd (__fish_kubectl_buildmgr_needs_command)
    test -z "$cmd"
    and return 1
    contains -- $cmd[1] $argv
end

complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_needs_command" -l member -d 'Its context, if that has another name' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_needs_command" -l instance -d 'Its instance, where no Robot says' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_needs_command" -l image -d 'The build image, where no Robot says' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_needs_command" -s n -l namespace -d 'Default: the context\'s, or all of a dump' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_needs_command" -s A -l all-namespaces -d 'Look in every namespace' -r -f -a "true\t''
false\t''"
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_needs_command" -s l -l selector -d 'Only these labels, as in app=web,tier!=db' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_needs_command" -s o -l output -d 'text, wide (nothing left out), json, yaml or name' -r -f -a "text\t''
wide\t''
json\t''
yaml\t''
name\t''"
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_needs_command" -l color -d 'auto (honours NO_COLOR and pipes), always or never' -r -f -a "auto\t''
always\t''
never\t''"
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_needs_command" -l dry-run -d 'Only show the writes (client, the default), or also have the API server check them (server)' -r -f -a "none\t''
client\t''
server\t''"
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_needs_command" -l from -d 'Read a dump instead of a cluster: a file, folder or archive, or - for stdin. Repeatable' -r -F
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_needs_command" -l save -d 'Save what was read, without secrets, for --from' -r -F
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_needs_command" -l now -d 'Count ages from this time, such as 2026-08-23T12:30:00Z' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_needs_command" -l timeout -d 'Give up waiting after this long, such as 90s; 0 never does [default: 5m, but none for a watch, a log or a build]' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_needs_command" -l kubeconfig -d 'The kubeconfig file to use' -r -F
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_needs_command" -l context -d 'The kubeconfig context to use' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_needs_command" -l cluster -d 'The kubeconfig cluster to use' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_needs_command" -l user -d 'The kubeconfig user to use' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_needs_command" -s s -l server -d 'The API server\'s address' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_needs_command" -l token -d 'A bearer token' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_needs_command" -l username -d 'The name for basic authentication' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_needs_command" -l password -d 'The password for basic authentication' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_needs_command" -l as -d 'Act as this user or service account' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_needs_command" -l as-group -d 'Act as a member of this group. Repeatable' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_needs_command" -l as-uid -d 'Act with this user ID' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_needs_command" -l as-user-extra -d 'Act with this extra attribute. Repeatable' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_needs_command" -l certificate-authority -d 'The certificates that may sign the server\'s' -r -F
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_needs_command" -l client-certificate -d 'A client certificate' -r -F
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_needs_command" -l client-key -d 'The client certificate\'s key' -r -F
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_needs_command" -l insecure-skip-tls-verify -d 'Accept any server certificate, which lets others read the traffic' -r -f -a "true\t''
false\t''"
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_needs_command" -l tls-server-name -d 'The name to expect in the server\'s certificate' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_needs_command" -l proxy-url -d 'Reach the API server through this http, https or socks5 proxy' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_needs_command" -l kuberc -d 'The kuberc file, whose policy says which credential plugins may run' -r -F
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_needs_command" -l match-server-version -d 'Exit 1 unless the server\'s version is kubectl\'s' -r -f -a "true\t''
false\t''"
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_needs_command" -l request-timeout -d 'Give up on a single request after this long; 0 waits until --timeout' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_needs_command" -l chunk-size -d 'Objects to ask for in each request; 0 reads each list in one' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_needs_command" -l disable-compression -d 'Do not ask for compressed responses' -r -f -a "true\t''
false\t''"
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_needs_command" -l warnings-as-errors -d 'Exit 1 if the server sends a warning' -r -f -a "true\t''
false\t''"
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_needs_command" -l cache-dir -d 'Accepted for kubectl\'s sake; nothing is cached' -r -f -a "(__fish_complete_directories)"
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_needs_command" -s v -l v -d 'From 6 up, log each request to stderr' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_needs_command" -l install-completer -d 'Set up Tab after a krew install' -r -f -a "(__fish_complete_directories)"
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_needs_command" -l strict -d 'Also exit 3 for warnings and what was not checked'
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_needs_command" -s y -l yes -d 'Do not ask for confirmation'
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_needs_command" -l assume-complete -d 'Treat kinds missing from the dump as empty'
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_needs_command" -s h -l help -d 'Print help'
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_needs_command" -s V -l version -d 'Print version'
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_needs_command" -f -a "plan" -d 'Show what apply would do on each cluster'
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_needs_command" -f -a "apply" -d 'Run the steps that have to run, and follow them'
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_needs_command" -f -a "status" -d 'Show how each step stands on each cluster, going by its Job'
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_needs_command" -f -a "logs" -d 'Print a step\'s log'
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_needs_command" -f -a "stop" -d 'Halt the running step on every cluster, and keep the finished ones'
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_needs_command" -f -a "repair" -d 'Delete stray and leftover Jobs, and renew stale scripts'
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_needs_command" -f -a "delete" -d 'Remove all that belongs to a build, on every cluster'
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_needs_command" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand plan" -s f -l filename -d 'Manifests: a file, a folder, or - for stdin. Repeatable' -r -F
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand plan" -s k -l kustomize -d 'Manifests from a kustomization folder' -r -f -a "(__fish_complete_directories)"
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand plan" -l rerun -d 'Run this step again, and those after it. Repeatable' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand plan" -l assume-done -d 'Count this step as finished where it was stopped, or its Job is gone' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand plan" -l on -d 'Only these clusters, such as \'rover-*\'. Repeatable' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand plan" -l canary -d 'Finish this many clusters first, or these. Repeatable' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand plan" -l max-parallel -d 'Build in waves of at most this many clusters' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand plan" -l save-plan -d 'Save the plan for `apply --plan`, in a file that only you can read' -r -F
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand plan" -l member -d 'Its context, if that has another name' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand plan" -l instance -d 'Its instance, where no Robot says' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand plan" -l image -d 'The build image, where no Robot says' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand plan" -s n -l namespace -d 'Default: the context\'s, or all of a dump' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand plan" -s A -l all-namespaces -d 'Look in every namespace' -r -f -a "true\t''
false\t''"
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand plan" -s l -l selector -d 'Only these labels, as in app=web,tier!=db' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand plan" -s o -l output -d 'text, wide (nothing left out), json, yaml or name' -r -f -a "text\t''
wide\t''
json\t''
yaml\t''
name\t''"
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand plan" -l color -d 'auto (honours NO_COLOR and pipes), always or never' -r -f -a "auto\t''
always\t''
never\t''"
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand plan" -l dry-run -d 'Only show the writes (client, the default), or also have the API server check them (server)' -r -f -a "none\t''
client\t''
server\t''"
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand plan" -l from -d 'Read a dump instead of a cluster: a file, folder or archive, or - for stdin. Repeatable' -r -F
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand plan" -l save -d 'Save what was read, without secrets, for --from' -r -F
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand plan" -l now -d 'Count ages from this time, such as 2026-08-23T12:30:00Z' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand plan" -l timeout -d 'Give up waiting after this long, such as 90s; 0 never does [default: 5m, but none for a watch, a log or a build]' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand plan" -l kubeconfig -d 'The kubeconfig file to use' -r -F
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand plan" -l context -d 'The kubeconfig context to use' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand plan" -l cluster -d 'The kubeconfig cluster to use' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand plan" -l user -d 'The kubeconfig user to use' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand plan" -s s -l server -d 'The API server\'s address' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand plan" -l token -d 'A bearer token' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand plan" -l username -d 'The name for basic authentication' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand plan" -l password -d 'The password for basic authentication' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand plan" -l as -d 'Act as this user or service account' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand plan" -l as-group -d 'Act as a member of this group. Repeatable' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand plan" -l as-uid -d 'Act with this user ID' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand plan" -l as-user-extra -d 'Act with this extra attribute. Repeatable' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand plan" -l certificate-authority -d 'The certificates that may sign the server\'s' -r -F
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand plan" -l client-certificate -d 'A client certificate' -r -F
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand plan" -l client-key -d 'The client certificate\'s key' -r -F
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand plan" -l insecure-skip-tls-verify -d 'Accept any server certificate, which lets others read the traffic' -r -f -a "true\t''
false\t''"
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand plan" -l tls-server-name -d 'The name to expect in the server\'s certificate' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand plan" -l proxy-url -d 'Reach the API server through this http, https or socks5 proxy' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand plan" -l kuberc -d 'The kuberc file, whose policy says which credential plugins may run' -r -F
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand plan" -l match-server-version -d 'Exit 1 unless the server\'s version is kubectl\'s' -r -f -a "true\t''
false\t''"
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand plan" -l request-timeout -d 'Give up on a single request after this long; 0 waits until --timeout' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand plan" -l chunk-size -d 'Objects to ask for in each request; 0 reads each list in one' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand plan" -l disable-compression -d 'Do not ask for compressed responses' -r -f -a "true\t''
false\t''"
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand plan" -l warnings-as-errors -d 'Exit 1 if the server sends a warning' -r -f -a "true\t''
false\t''"
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand plan" -l cache-dir -d 'Accepted for kubectl\'s sake; nothing is cached' -r -f -a "(__fish_complete_directories)"
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand plan" -s v -l v -d 'From 6 up, log each request to stderr' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand plan" -s R -l recursive -d 'Also read the subfolders of a -f folder'
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand plan" -l force -d 'Go ahead on an operator that can start steps on the wrong instance'
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand plan" -l keep-going -d 'Let the other clusters go on after a failed step, unless it is a canary\'s'
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand plan" -l offline -d 'Contact nothing, and take every cluster to be empty'
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand plan" -l exit-code -d 'Exit 4 if the plan is valid and has changes'
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand plan" -l strict -d 'Also exit 3 for warnings and what was not checked'
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand plan" -s y -l yes -d 'Do not ask for confirmation'
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand plan" -l assume-complete -d 'Treat kinds missing from the dump as empty'
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand plan" -s h -l help -d 'Print help'
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand apply" -s f -l filename -d 'Manifests: a file, a folder, or - for stdin. Repeatable' -r -F
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand apply" -s k -l kustomize -d 'Manifests from a kustomization folder' -r -f -a "(__fish_complete_directories)"
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand apply" -l rerun -d 'Run this step again, and those after it. Repeatable' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand apply" -l assume-done -d 'Count this step as finished where it was stopped, or its Job is gone' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand apply" -l on -d 'Only these clusters, such as \'rover-*\'. Repeatable' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand apply" -l canary -d 'Finish this many clusters first, or these. Repeatable' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand apply" -l max-parallel -d 'Build in waves of at most this many clusters' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand apply" -l plan -d 'Apply a saved plan, unless the clusters have outdated it' -r -F
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand apply" -l step-timeout -d 'Fail a step that takes longer than this, such as 30m' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand apply" -l member -d 'Its context, if that has another name' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand apply" -l instance -d 'Its instance, where no Robot says' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand apply" -l image -d 'The build image, where no Robot says' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand apply" -s n -l namespace -d 'Default: the context\'s, or all of a dump' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand apply" -s A -l all-namespaces -d 'Look in every namespace' -r -f -a "true\t''
false\t''"
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand apply" -s l -l selector -d 'Only these labels, as in app=web,tier!=db' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand apply" -s o -l output -d 'text, wide (nothing left out), json, yaml or name' -r -f -a "text\t''
wide\t''
json\t''
yaml\t''
name\t''"
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand apply" -l color -d 'auto (honours NO_COLOR and pipes), always or never' -r -f -a "auto\t''
always\t''
never\t''"
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand apply" -l dry-run -d 'Only show the writes (client, the default), or also have the API server check them (server)' -r -f -a "none\t''
client\t''
server\t''"
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand apply" -l from -d 'Read a dump instead of a cluster: a file, folder or archive, or - for stdin. Repeatable' -r -F
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand apply" -l save -d 'Save what was read, without secrets, for --from' -r -F
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand apply" -l now -d 'Count ages from this time, such as 2026-08-23T12:30:00Z' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand apply" -l timeout -d 'Give up waiting after this long, such as 90s; 0 never does [default: 5m, but none for a watch, a log or a build]' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand apply" -l kubeconfig -d 'The kubeconfig file to use' -r -F
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand apply" -l context -d 'The kubeconfig context to use' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand apply" -l cluster -d 'The kubeconfig cluster to use' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand apply" -l user -d 'The kubeconfig user to use' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand apply" -s s -l server -d 'The API server\'s address' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand apply" -l token -d 'A bearer token' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand apply" -l username -d 'The name for basic authentication' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand apply" -l password -d 'The password for basic authentication' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand apply" -l as -d 'Act as this user or service account' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand apply" -l as-group -d 'Act as a member of this group. Repeatable' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand apply" -l as-uid -d 'Act with this user ID' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand apply" -l as-user-extra -d 'Act with this extra attribute. Repeatable' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand apply" -l certificate-authority -d 'The certificates that may sign the server\'s' -r -F
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand apply" -l client-certificate -d 'A client certificate' -r -F
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand apply" -l client-key -d 'The client certificate\'s key' -r -F
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand apply" -l insecure-skip-tls-verify -d 'Accept any server certificate, which lets others read the traffic' -r -f -a "true\t''
false\t''"
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand apply" -l tls-server-name -d 'The name to expect in the server\'s certificate' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand apply" -l proxy-url -d 'Reach the API server through this http, https or socks5 proxy' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand apply" -l kuberc -d 'The kuberc file, whose policy says which credential plugins may run' -r -F
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand apply" -l match-server-version -d 'Exit 1 unless the server\'s version is kubectl\'s' -r -f -a "true\t''
false\t''"
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand apply" -l request-timeout -d 'Give up on a single request after this long; 0 waits until --timeout' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand apply" -l chunk-size -d 'Objects to ask for in each request; 0 reads each list in one' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand apply" -l disable-compression -d 'Do not ask for compressed responses' -r -f -a "true\t''
false\t''"
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand apply" -l warnings-as-errors -d 'Exit 1 if the server sends a warning' -r -f -a "true\t''
false\t''"
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand apply" -l cache-dir -d 'Accepted for kubectl\'s sake; nothing is cached' -r -f -a "(__fish_complete_directories)"
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand apply" -s v -l v -d 'From 6 up, log each request to stderr' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand apply" -s R -l recursive -d 'Also read the subfolders of a -f folder'
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand apply" -l force -d 'Go ahead on an operator that can start steps on the wrong instance'
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand apply" -l keep-going -d 'Let the other clusters go on after a failed step, unless it is a canary\'s'
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand apply" -l strict -d 'Also exit 3 for warnings and what was not checked'
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand apply" -s y -l yes -d 'Do not ask for confirmation'
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand apply" -l assume-complete -d 'Treat kinds missing from the dump as empty'
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand apply" -s h -l help -d 'Print help'
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand status" -l member -d 'Its context, if that has another name' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand status" -l instance -d 'Its instance, where no Robot says' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand status" -l image -d 'The build image, where no Robot says' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand status" -s n -l namespace -d 'Default: the context\'s, or all of a dump' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand status" -s A -l all-namespaces -d 'Look in every namespace' -r -f -a "true\t''
false\t''"
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand status" -s l -l selector -d 'Only these labels, as in app=web,tier!=db' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand status" -s o -l output -d 'text, wide (nothing left out), json, yaml or name' -r -f -a "text\t''
wide\t''
json\t''
yaml\t''
name\t''"
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand status" -l color -d 'auto (honours NO_COLOR and pipes), always or never' -r -f -a "auto\t''
always\t''
never\t''"
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand status" -l dry-run -d 'Only show the writes (client, the default), or also have the API server check them (server)' -r -f -a "none\t''
client\t''
server\t''"
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand status" -l from -d 'Read a dump instead of a cluster: a file, folder or archive, or - for stdin. Repeatable' -r -F
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand status" -l save -d 'Save what was read, without secrets, for --from' -r -F
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand status" -l now -d 'Count ages from this time, such as 2026-08-23T12:30:00Z' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand status" -l timeout -d 'Give up waiting after this long, such as 90s; 0 never does [default: 5m, but none for a watch, a log or a build]' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand status" -l kubeconfig -d 'The kubeconfig file to use' -r -F
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand status" -l context -d 'The kubeconfig context to use' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand status" -l cluster -d 'The kubeconfig cluster to use' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand status" -l user -d 'The kubeconfig user to use' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand status" -s s -l server -d 'The API server\'s address' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand status" -l token -d 'A bearer token' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand status" -l username -d 'The name for basic authentication' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand status" -l password -d 'The password for basic authentication' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand status" -l as -d 'Act as this user or service account' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand status" -l as-group -d 'Act as a member of this group. Repeatable' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand status" -l as-uid -d 'Act with this user ID' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand status" -l as-user-extra -d 'Act with this extra attribute. Repeatable' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand status" -l certificate-authority -d 'The certificates that may sign the server\'s' -r -F
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand status" -l client-certificate -d 'A client certificate' -r -F
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand status" -l client-key -d 'The client certificate\'s key' -r -F
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand status" -l insecure-skip-tls-verify -d 'Accept any server certificate, which lets others read the traffic' -r -f -a "true\t''
false\t''"
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand status" -l tls-server-name -d 'The name to expect in the server\'s certificate' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand status" -l proxy-url -d 'Reach the API server through this http, https or socks5 proxy' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand status" -l kuberc -d 'The kuberc file, whose policy says which credential plugins may run' -r -F
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand status" -l match-server-version -d 'Exit 1 unless the server\'s version is kubectl\'s' -r -f -a "true\t''
false\t''"
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand status" -l request-timeout -d 'Give up on a single request after this long; 0 waits until --timeout' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand status" -l chunk-size -d 'Objects to ask for in each request; 0 reads each list in one' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand status" -l disable-compression -d 'Do not ask for compressed responses' -r -f -a "true\t''
false\t''"
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand status" -l warnings-as-errors -d 'Exit 1 if the server sends a warning' -r -f -a "true\t''
false\t''"
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand status" -l cache-dir -d 'Accepted for kubectl\'s sake; nothing is cached' -r -f -a "(__fish_complete_directories)"
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand status" -s v -l v -d 'From 6 up, log each request to stderr' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand status" -s w -l watch -d 'Keep following, and print what changes'
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand status" -l strict -d 'Also exit 3 for warnings and what was not checked'
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand status" -s y -l yes -d 'Do not ask for confirmation'
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand status" -l assume-complete -d 'Treat kinds missing from the dump as empty'
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand status" -s h -l help -d 'Print help'
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand logs" -l tail -d 'Only this many lines from the end' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand logs" -l on -d 'Only this cluster or instance' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand logs" -l member -d 'Its context, if that has another name' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand logs" -l instance -d 'Its instance, where no Robot says' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand logs" -l image -d 'The build image, where no Robot says' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand logs" -s n -l namespace -d 'Default: the context\'s, or all of a dump' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand logs" -s A -l all-namespaces -d 'Look in every namespace' -r -f -a "true\t''
false\t''"
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand logs" -s l -l selector -d 'Only these labels, as in app=web,tier!=db' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand logs" -s o -l output -d 'text, wide (nothing left out), json, yaml or name' -r -f -a "text\t''
wide\t''
json\t''
yaml\t''
name\t''"
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand logs" -l color -d 'auto (honours NO_COLOR and pipes), always or never' -r -f -a "auto\t''
always\t''
never\t''"
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand logs" -l dry-run -d 'Only show the writes (client, the default), or also have the API server check them (server)' -r -f -a "none\t''
client\t''
server\t''"
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand logs" -l from -d 'Read a dump instead of a cluster: a file, folder or archive, or - for stdin. Repeatable' -r -F
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand logs" -l save -d 'Save what was read, without secrets, for --from' -r -F
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand logs" -l now -d 'Count ages from this time, such as 2026-08-23T12:30:00Z' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand logs" -l timeout -d 'Give up waiting after this long, such as 90s; 0 never does [default: 5m, but none for a watch, a log or a build]' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand logs" -l kubeconfig -d 'The kubeconfig file to use' -r -F
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand logs" -l context -d 'The kubeconfig context to use' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand logs" -l cluster -d 'The kubeconfig cluster to use' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand logs" -l user -d 'The kubeconfig user to use' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand logs" -s s -l server -d 'The API server\'s address' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand logs" -l token -d 'A bearer token' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand logs" -l username -d 'The name for basic authentication' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand logs" -l password -d 'The password for basic authentication' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand logs" -l as -d 'Act as this user or service account' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand logs" -l as-group -d 'Act as a member of this group. Repeatable' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand logs" -l as-uid -d 'Act with this user ID' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand logs" -l as-user-extra -d 'Act with this extra attribute. Repeatable' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand logs" -l certificate-authority -d 'The certificates that may sign the server\'s' -r -F
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand logs" -l client-certificate -d 'A client certificate' -r -F
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand logs" -l client-key -d 'The client certificate\'s key' -r -F
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand logs" -l insecure-skip-tls-verify -d 'Accept any server certificate, which lets others read the traffic' -r -f -a "true\t''
false\t''"
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand logs" -l tls-server-name -d 'The name to expect in the server\'s certificate' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand logs" -l proxy-url -d 'Reach the API server through this http, https or socks5 proxy' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand logs" -l kuberc -d 'The kuberc file, whose policy says which credential plugins may run' -r -F
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand logs" -l match-server-version -d 'Exit 1 unless the server\'s version is kubectl\'s' -r -f -a "true\t''
false\t''"
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand logs" -l request-timeout -d 'Give up on a single request after this long; 0 waits until --timeout' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand logs" -l chunk-size -d 'Objects to ask for in each request; 0 reads each list in one' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand logs" -l disable-compression -d 'Do not ask for compressed responses' -r -f -a "true\t''
false\t''"
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand logs" -l warnings-as-errors -d 'Exit 1 if the server sends a warning' -r -f -a "true\t''
false\t''"
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand logs" -l cache-dir -d 'Accepted for kubectl\'s sake; nothing is cached' -r -f -a "(__fish_complete_directories)"
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand logs" -s v -l v -d 'From 6 up, log each request to stderr' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand logs" -s f -l follow -d 'Keep printing until the step ends, through its second attempt'
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand logs" -s p -l previous -d 'The attempt before the last'
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand logs" -l strict -d 'Also exit 3 for warnings and what was not checked'
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand logs" -s y -l yes -d 'Do not ask for confirmation'
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand logs" -l assume-complete -d 'Treat kinds missing from the dump as empty'
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand logs" -s h -l help -d 'Print help'
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand stop" -l member -d 'Its context, if that has another name' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand stop" -l instance -d 'Its instance, where no Robot says' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand stop" -l image -d 'The build image, where no Robot says' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand stop" -s n -l namespace -d 'Default: the context\'s, or all of a dump' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand stop" -s A -l all-namespaces -d 'Look in every namespace' -r -f -a "true\t''
false\t''"
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand stop" -s l -l selector -d 'Only these labels, as in app=web,tier!=db' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand stop" -s o -l output -d 'text, wide (nothing left out), json, yaml or name' -r -f -a "text\t''
wide\t''
json\t''
yaml\t''
name\t''"
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand stop" -l color -d 'auto (honours NO_COLOR and pipes), always or never' -r -f -a "auto\t''
always\t''
never\t''"
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand stop" -l dry-run -d 'Only show the writes (client, the default), or also have the API server check them (server)' -r -f -a "none\t''
client\t''
server\t''"
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand stop" -l from -d 'Read a dump instead of a cluster: a file, folder or archive, or - for stdin. Repeatable' -r -F
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand stop" -l save -d 'Save what was read, without secrets, for --from' -r -F
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand stop" -l now -d 'Count ages from this time, such as 2026-08-23T12:30:00Z' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand stop" -l timeout -d 'Give up waiting after this long, such as 90s; 0 never does [default: 5m, but none for a watch, a log or a build]' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand stop" -l kubeconfig -d 'The kubeconfig file to use' -r -F
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand stop" -l context -d 'The kubeconfig context to use' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand stop" -l cluster -d 'The kubeconfig cluster to use' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand stop" -l user -d 'The kubeconfig user to use' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand stop" -s s -l server -d 'The API server\'s address' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand stop" -l token -d 'A bearer token' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand stop" -l username -d 'The name for basic authentication' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand stop" -l password -d 'The password for basic authentication' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand stop" -l as -d 'Act as this user or service account' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand stop" -l as-group -d 'Act as a member of this group. Repeatable' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand stop" -l as-uid -d 'Act with this user ID' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand stop" -l as-user-extra -d 'Act with this extra attribute. Repeatable' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand stop" -l certificate-authority -d 'The certificates that may sign the server\'s' -r -F
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand stop" -l client-certificate -d 'A client certificate' -r -F
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand stop" -l client-key -d 'The client certificate\'s key' -r -F
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand stop" -l insecure-skip-tls-verify -d 'Accept any server certificate, which lets others read the traffic' -r -f -a "true\t''
false\t''"
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand stop" -l tls-server-name -d 'The name to expect in the server\'s certificate' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand stop" -l proxy-url -d 'Reach the API server through this http, https or socks5 proxy' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand stop" -l kuberc -d 'The kuberc file, whose policy says which credential plugins may run' -r -F
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand stop" -l match-server-version -d 'Exit 1 unless the server\'s version is kubectl\'s' -r -f -a "true\t''
false\t''"
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand stop" -l request-timeout -d 'Give up on a single request after this long; 0 waits until --timeout' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand stop" -l chunk-size -d 'Objects to ask for in each request; 0 reads each list in one' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand stop" -l disable-compression -d 'Do not ask for compressed responses' -r -f -a "true\t''
false\t''"
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand stop" -l warnings-as-errors -d 'Exit 1 if the server sends a warning' -r -f -a "true\t''
false\t''"
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand stop" -l cache-dir -d 'Accepted for kubectl\'s sake; nothing is cached' -r -f -a "(__fish_complete_directories)"
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand stop" -s v -l v -d 'From 6 up, log each request to stderr' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand stop" -l strict -d 'Also exit 3 for warnings and what was not checked'
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand stop" -s y -l yes -d 'Do not ask for confirmation'
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand stop" -l assume-complete -d 'Treat kinds missing from the dump as empty'
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand stop" -s h -l help -d 'Print help'
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand repair" -l member -d 'Its context, if that has another name' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand repair" -l instance -d 'Its instance, where no Robot says' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand repair" -l image -d 'The build image, where no Robot says' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand repair" -s n -l namespace -d 'Default: the context\'s, or all of a dump' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand repair" -s A -l all-namespaces -d 'Look in every namespace' -r -f -a "true\t''
false\t''"
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand repair" -s l -l selector -d 'Only these labels, as in app=web,tier!=db' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand repair" -s o -l output -d 'text, wide (nothing left out), json, yaml or name' -r -f -a "text\t''
wide\t''
json\t''
yaml\t''
name\t''"
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand repair" -l color -d 'auto (honours NO_COLOR and pipes), always or never' -r -f -a "auto\t''
always\t''
never\t''"
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand repair" -l dry-run -d 'Only show the writes (client, the default), or also have the API server check them (server)' -r -f -a "none\t''
client\t''
server\t''"
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand repair" -l from -d 'Read a dump instead of a cluster: a file, folder or archive, or - for stdin. Repeatable' -r -F
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand repair" -l save -d 'Save what was read, without secrets, for --from' -r -F
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand repair" -l now -d 'Count ages from this time, such as 2026-08-23T12:30:00Z' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand repair" -l timeout -d 'Give up waiting after this long, such as 90s; 0 never does [default: 5m, but none for a watch, a log or a build]' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand repair" -l kubeconfig -d 'The kubeconfig file to use' -r -F
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand repair" -l context -d 'The kubeconfig context to use' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand repair" -l cluster -d 'The kubeconfig cluster to use' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand repair" -l user -d 'The kubeconfig user to use' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand repair" -s s -l server -d 'The API server\'s address' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand repair" -l token -d 'A bearer token' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand repair" -l username -d 'The name for basic authentication' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand repair" -l password -d 'The password for basic authentication' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand repair" -l as -d 'Act as this user or service account' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand repair" -l as-group -d 'Act as a member of this group. Repeatable' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand repair" -l as-uid -d 'Act with this user ID' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand repair" -l as-user-extra -d 'Act with this extra attribute. Repeatable' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand repair" -l certificate-authority -d 'The certificates that may sign the server\'s' -r -F
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand repair" -l client-certificate -d 'A client certificate' -r -F
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand repair" -l client-key -d 'The client certificate\'s key' -r -F
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand repair" -l insecure-skip-tls-verify -d 'Accept any server certificate, which lets others read the traffic' -r -f -a "true\t''
false\t''"
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand repair" -l tls-server-name -d 'The name to expect in the server\'s certificate' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand repair" -l proxy-url -d 'Reach the API server through this http, https or socks5 proxy' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand repair" -l kuberc -d 'The kuberc file, whose policy says which credential plugins may run' -r -F
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand repair" -l match-server-version -d 'Exit 1 unless the server\'s version is kubectl\'s' -r -f -a "true\t''
false\t''"
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand repair" -l request-timeout -d 'Give up on a single request after this long; 0 waits until --timeout' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand repair" -l chunk-size -d 'Objects to ask for in each request; 0 reads each list in one' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand repair" -l disable-compression -d 'Do not ask for compressed responses' -r -f -a "true\t''
false\t''"
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand repair" -l warnings-as-errors -d 'Exit 1 if the server sends a warning' -r -f -a "true\t''
false\t''"
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand repair" -l cache-dir -d 'Accepted for kubectl\'s sake; nothing is cached' -r -f -a "(__fish_complete_directories)"
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand repair" -s v -l v -d 'From 6 up, log each request to stderr' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand repair" -l strict -d 'Also exit 3 for warnings and what was not checked'
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand repair" -s y -l yes -d 'Do not ask for confirmation'
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand repair" -l assume-complete -d 'Treat kinds missing from the dump as empty'
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand repair" -s h -l help -d 'Print help'
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand delete" -l member -d 'Its context, if that has another name' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand delete" -l instance -d 'Its instance, where no Robot says' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand delete" -l image -d 'The build image, where no Robot says' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand delete" -s n -l namespace -d 'Default: the context\'s, or all of a dump' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand delete" -s A -l all-namespaces -d 'Look in every namespace' -r -f -a "true\t''
false\t''"
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand delete" -s l -l selector -d 'Only these labels, as in app=web,tier!=db' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand delete" -s o -l output -d 'text, wide (nothing left out), json, yaml or name' -r -f -a "text\t''
wide\t''
json\t''
yaml\t''
name\t''"
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand delete" -l color -d 'auto (honours NO_COLOR and pipes), always or never' -r -f -a "auto\t''
always\t''
never\t''"
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand delete" -l dry-run -d 'Only show the writes (client, the default), or also have the API server check them (server)' -r -f -a "none\t''
client\t''
server\t''"
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand delete" -l from -d 'Read a dump instead of a cluster: a file, folder or archive, or - for stdin. Repeatable' -r -F
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand delete" -l save -d 'Save what was read, without secrets, for --from' -r -F
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand delete" -l now -d 'Count ages from this time, such as 2026-08-23T12:30:00Z' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand delete" -l timeout -d 'Give up waiting after this long, such as 90s; 0 never does [default: 5m, but none for a watch, a log or a build]' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand delete" -l kubeconfig -d 'The kubeconfig file to use' -r -F
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand delete" -l context -d 'The kubeconfig context to use' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand delete" -l cluster -d 'The kubeconfig cluster to use' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand delete" -l user -d 'The kubeconfig user to use' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand delete" -s s -l server -d 'The API server\'s address' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand delete" -l token -d 'A bearer token' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand delete" -l username -d 'The name for basic authentication' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand delete" -l password -d 'The password for basic authentication' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand delete" -l as -d 'Act as this user or service account' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand delete" -l as-group -d 'Act as a member of this group. Repeatable' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand delete" -l as-uid -d 'Act with this user ID' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand delete" -l as-user-extra -d 'Act with this extra attribute. Repeatable' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand delete" -l certificate-authority -d 'The certificates that may sign the server\'s' -r -F
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand delete" -l client-certificate -d 'A client certificate' -r -F
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand delete" -l client-key -d 'The client certificate\'s key' -r -F
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand delete" -l insecure-skip-tls-verify -d 'Accept any server certificate, which lets others read the traffic' -r -f -a "true\t''
false\t''"
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand delete" -l tls-server-name -d 'The name to expect in the server\'s certificate' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand delete" -l proxy-url -d 'Reach the API server through this http, https or socks5 proxy' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand delete" -l kuberc -d 'The kuberc file, whose policy says which credential plugins may run' -r -F
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand delete" -l match-server-version -d 'Exit 1 unless the server\'s version is kubectl\'s' -r -f -a "true\t''
false\t''"
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand delete" -l request-timeout -d 'Give up on a single request after this long; 0 waits until --timeout' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand delete" -l chunk-size -d 'Objects to ask for in each request; 0 reads each list in one' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand delete" -l disable-compression -d 'Do not ask for compressed responses' -r -f -a "true\t''
false\t''"
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand delete" -l warnings-as-errors -d 'Exit 1 if the server sends a warning' -r -f -a "true\t''
false\t''"
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand delete" -l cache-dir -d 'Accepted for kubectl\'s sake; nothing is cached' -r -f -a "(__fish_complete_directories)"
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand delete" -s v -l v -d 'From 6 up, log each request to stderr' -r
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand delete" -l strict -d 'Also exit 3 for warnings and what was not checked'
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand delete" -s y -l yes -d 'Do not ask for confirmation'
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand delete" -l assume-complete -d 'Treat kinds missing from the dump as empty'
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand delete" -s h -l help -d 'Print help'
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand help; and not __fish_seen_subcommand_from plan apply status logs stop repair delete help" -f -a "plan" -d 'Show what apply would do on each cluster'
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand help; and not __fish_seen_subcommand_from plan apply status logs stop repair delete help" -f -a "apply" -d 'Run the steps that have to run, and follow them'
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand help; and not __fish_seen_subcommand_from plan apply status logs stop repair delete help" -f -a "status" -d 'Show how each step stands on each cluster, going by its Job'
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand help; and not __fish_seen_subcommand_from plan apply status logs stop repair delete help" -f -a "logs" -d 'Print a step\'s log'
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand help; and not __fish_seen_subcommand_from plan apply status logs stop repair delete help" -f -a "stop" -d 'Halt the running step on every cluster, and keep the finished ones'
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand help; and not __fish_seen_subcommand_from plan apply status logs stop repair delete help" -f -a "repair" -d 'Delete stray and leftover Jobs, and renew stale scripts'
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand help; and not __fish_seen_subcommand_from plan apply status logs stop repair delete help" -f -a "delete" -d 'Remove all that belongs to a build, on every cluster'
complete -c kubectl-buildmgr -n "__fish_kubectl_buildmgr_using_subcommand help; and not __fish_seen_subcommand_from plan apply status logs stop repair delete help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
