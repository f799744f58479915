complete -c kubectl-bmo-status -l repeat -d 'How often a watch repeats what is unresolved' -r
complete -c kubectl-bmo-status -l remedy -d 'Apply this remedy instead; one that is not safe needs its host named' -r
complete -c kubectl-bmo-status -l ironic-url -d 'Reach Ironic here, with the operator\'s login, and not through the cluster' -r
complete -c kubectl-bmo-status -l operator-log -d 'Read the operator\'s log from a file, or - for stdin. Repeatable' -r -F
complete -c kubectl-bmo-status -s A -l all-namespaces -d 'Look in every namespace' -r -f -a "true\t''
false\t''"
complete -c kubectl-bmo-status -s l -l selector -d 'Only these labels, as in app=web,tier!=db' -r
complete -c kubectl-bmo-status -s o -l output -d 'text, wide (nothing left out), json, yaml or name' -r -f -a "text\t''
wide\t''
json\t''
yaml\t''
name\t''"
complete -c kubectl-bmo-status -l color -d 'auto (honours NO_COLOR and pipes), always or never' -r -f -a "auto\t''
always\t''
never\t''"
complete -c kubectl-bmo-status -l dry-run -d 'Only show the writes (client, the default), or also have the API server check them (server)' -r -f -a "none\t''
client\t''
server\t''"
complete -c kubectl-bmo-status -l from -d 'Read a dump instead of a cluster: a file, folder or archive, or - for stdin. Repeatable' -r -F
complete -c kubectl-bmo-status -l save -d 'Save what was read, without secrets, for --from' -r -F
complete -c kubectl-bmo-status -l now -d 'Count ages from this time, such as 2026-08-23T12:30:00Z' -r
complete -c kubectl-bmo-status -l timeout -d 'Give up waiting after this long, such as 90s; 0 never does [default: 5m, but none for a watch, a log or a build]' -r
complete -c kubectl-bmo-status -l kubeconfig -d 'The kubeconfig file to use' -r -F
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
complete -c kubectl-bmo-status -l certificate-authority -d 'The certificates that may sign the server\'s' -r -F
complete -c kubectl-bmo-status -l client-certificate -d 'A client certificate' -r -F
complete -c kubectl-bmo-status -l client-key -d 'The client certificate\'s key' -r -F
complete -c kubectl-bmo-status -l insecure-skip-tls-verify -d 'Accept any server certificate, which lets others read the traffic' -r -f -a "true\t''
false\t''"
complete -c kubectl-bmo-status -l tls-server-name -d 'The name to expect in the server\'s certificate' -r
complete -c kubectl-bmo-status -l proxy-url -d 'Reach the API server through this http, https or socks5 proxy' -r
complete -c kubectl-bmo-status -l kuberc -d 'The kuberc file, whose policy says which credential plugins may run' -r -F
complete -c kubectl-bmo-status -l match-server-version -d 'Exit 1 unless the server\'s version is kubectl\'s' -r -f -a "true\t''
false\t''"
complete -c kubectl-bmo-status -l request-timeout -d 'Give up on a single request after this long; 0 waits until --timeout' -r
complete -c kubectl-bmo-status -l chunk-size -d 'Objects to ask for in each request; 0 reads each list in one' -r
complete -c kubectl-bmo-status -l disable-compression -d 'Do not ask for compressed responses' -r -f -a "true\t''
false\t''"
complete -c kubectl-bmo-status -l warnings-as-errors -d 'Exit 1 if the server sends a warning' -r -f -a "true\t''
false\t''"
complete -c kubectl-bmo-status -l cache-dir -d 'Accepted for kubectl\'s sake; nothing is cached' -r -f -a "(__fish_complete_directories)"
complete -c kubectl-bmo-status -s v -l v -d 'From 6 up, log each request to stderr' -r
complete -c kubectl-bmo-status -s n -l namespace -d 'Default: all' -r
complete -c kubectl-bmo-status -l install-completer -d 'Set up Tab after a krew install' -r -f -a "(__fish_complete_directories)"
complete -c kubectl-bmo-status -s w -l watch -d 'Print changes at once, and repeat what is unresolved'
complete -c kubectl-bmo-status -l fix -d 'Apply the safe remedies'
complete -c kubectl-bmo-status -l no-probe -d 'Do not contact Ironic'
complete -c kubectl-bmo-status -l strict -d 'Also exit 3 for warnings and what was not checked'
complete -c kubectl-bmo-status -s y -l yes -d 'Do not ask for confirmation'
complete -c kubectl-bmo-status -l assume-complete -d 'Treat kinds missing from the dump as empty'
complete -c kubectl-bmo-status -s h -l help -d 'Print help'
complete -c kubectl-bmo-status -s V -l version -d 'Print version'
