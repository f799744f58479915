complete -c kubectl-bmo-status -l repeat -d 'How often a watch repeats what is unresolved' -r
complete -c kubectl-bmo-status -l remedy -d 'Apply this remedy instead; one that is not safe needs its host named' -r
complete -c kubectl-bmo-status -l ironic-url -d 'Reach Ironic here, with the operator\'s login, and not through the cluster' -r
complete -c kubectl-bmo-status -l operator-log -d 'Read the operator\'s log from a file, or - for stdin. Repeatable' -r -F
complete -c kubectl-bmo-status -l dry-run -d 'Show the writes and change nothing; server also has the API server check them' -r -f -a "none\t''
client\t''
server\t''"
complete -c kubectl-bmo-status -s A -l all-namespaces -d 'Look in every namespace' -r -f -a "true\t''
false\t''"
complete -c kubectl-bmo-status -s l -l selector -d 'Only objects with these labels, such as app=web,tier!=db' -r
complete -c kubectl-bmo-status -l from -d 'Read a dump instead of a cluster: a file, folder or archive, or - for stdin. Repeatable' -r -F
complete -c kubectl-bmo-status -l save -d 'Write what was read, without secrets, to a file that --from replays' -r -F
complete -c kubectl-bmo-status -l now -d 'Count ages from this time, such as 2026-08-23T12:30:00Z' -r
complete -c kubectl-bmo-status -l timeout -d 'Give up waiting after this long, such as 90s; 0 never does [default: 5m]' -r
complete -c kubectl-bmo-status -s o -l output -d 'How to print the report; wide is text with nothing left out' -r -f -a "text\t''
wide\t''
json\t''
yaml\t''
name\t''"
complete -c kubectl-bmo-status -l color -d 'When to use colour; auto honours NO_COLOR and pipes' -r -f -a "auto\t''
always\t''
never\t''"
complete -c kubectl-bmo-status -l kubeconfig -d 'The kubeconfig file to use' -r
complete -c kubectl-bmo-status -l context -d 'The kubeconfig context to use' -r
complete -c kubectl-bmo-status -l cluster -d 'The kubeconfig cluster to use' -r
complete -c kubectl-bmo-status -l user -d 'The kubeconfig user to use' -r
complete -c kubectl-bmo-status -s s -l server -d 'The API server\'s address' -r
complete -c kubectl-bmo-status -l token -d 'A bearer token' -r
complete -c kubectl-bmo-status -l username -d 'The name for basic authentication' -r
complete -c kubectl-bmo-status -l password -d 'The password for basic authentication' -r
complete -c kubectl-bmo-status -l as -d 'Act as this user or service account' -r
complete -c kubectl-bmo-status -l as-group -d 'Act as a member of this group. Repeatable' -r
complete -c kubectl-bmo-status -l as-uid -d 'Act with this user ID' -r
complete -c kubectl-bmo-status -l as-user-extra -d 'Act with this extra attribute. Repeatable' -r
complete -c kubectl-bmo-status -l certificate-authority -d 'The certificates that may sign the server\'s' -r
complete -c kubectl-bmo-status -l client-certificate -d 'A client certificate' -r
complete -c kubectl-bmo-status -l client-key -d 'The client certificate\'s key' -r
complete -c kubectl-bmo-status -l insecure-skip-tls-verify -d 'Accept any server certificate, which lets others read the traffic' -r -f -a "true\t''
false\t''"
complete -c kubectl-bmo-status -l tls-server-name -d 'The name to expect in the server\'s certificate' -r
complete -c kubectl-bmo-status -l request-timeout -d 'Give up on a single request after this long; 0 waits until --timeout' -r
complete -c kubectl-bmo-status -l chunk-size -d 'Objects to ask for in each request; 0 reads each list in one' -r
complete -c kubectl-bmo-status -l disable-compression -d 'Do not ask for compressed responses' -r -f -a "true\t''
false\t''"
complete -c kubectl-bmo-status -l warnings-as-errors -d 'Exit 1 if the server sends a warning' -r -f -a "true\t''
false\t''"
complete -c kubectl-bmo-status -l cache-dir -d 'Accepted for kubectl\'s sake; nothing is cached' -r -F
complete -c kubectl-bmo-status -s v -l v -d 'From 6 up, log each request to stderr' -r
complete -c kubectl-bmo-status -s n -l namespace -d 'The namespace to look in [default: all]' -r
complete -c kubectl-bmo-status -s w -l watch -d 'Print changes at once, and repeat what is unresolved'
complete -c kubectl-bmo-status -l fix -d 'Apply the safe remedies'
complete -c kubectl-bmo-status -l no-probe -d 'Do not contact Ironic'
complete -c kubectl-bmo-status -s y -l yes -d 'Do not ask for confirmation'
complete -c kubectl-bmo-status -l assume-complete -d 'The dump is the whole cluster: what it lacks does not exist'
complete -c kubectl-bmo-status -l strict -d 'Exit 3 for warnings and for anything that could not be checked, too'
complete -c kubectl-bmo-status -s h -l help -d 'Print help (see more with \'--help\')'
complete -c kubectl-bmo-status -s V -l version -d 'Print version'
