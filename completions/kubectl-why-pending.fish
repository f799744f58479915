complete -c kubectl-why-pending -l scheduler-version -d 'The scheduler release to imitate [default: the server\'s, or the nodes\' in a dump]' -r
complete -c kubectl-why-pending -l feature-gates -d 'The scheduler\'s feature gates, where they differ from its release\'s defaults' -r
complete -c kubectl-why-pending -s f -l filename -d 'Manifests: a file, a folder, or - for stdin. Repeatable' -r -F
complete -c kubectl-why-pending -s k -l kustomize -d 'Manifests from a kustomization folder' -r -f -a "(__fish_complete_directories)"
complete -c kubectl-why-pending -l without-node -d 'What would a drain strand? Takes a name or a label selector. Repeatable' -r
complete -c kubectl-why-pending -l group-by -d 'The node label to group pools by [default: the usual labels of pools]' -r
complete -c kubectl-why-pending -l emit -d 'Write the lasting remedy into a folder, as manifests and patches for Git' -r -f -a "(__fish_complete_directories)"
complete -c kubectl-why-pending -l remedy -d 'The remedy to apply or emit; -o wide shows the ids' -r
complete -c kubectl-why-pending -s n -l namespace -d 'Default: the context\'s, or all of a dump' -r
complete -c kubectl-why-pending -s A -l all-namespaces -d 'Look in every namespace' -r -f -a "true\t''
false\t''"
complete -c kubectl-why-pending -s l -l selector -d 'Only these labels, as in app=web,tier!=db' -r
complete -c kubectl-why-pending -l color -d 'auto (honours NO_COLOR and pipes), always or never' -r -f -a "auto\t''
always\t''
never\t''"
complete -c kubectl-why-pending -l dry-run -d 'Only show the writes (client, the default), or also have the API server check them (server)' -r -f -a "none\t''
client\t''
server\t''"
complete -c kubectl-why-pending -l from -d 'Read a dump instead of a cluster: a file, folder or archive, or - for stdin. Repeatable' -r -F
complete -c kubectl-why-pending -l save -d 'Save what was read, without secrets, for --from' -r -F
complete -c kubectl-why-pending -l now -d 'Count ages from this time, such as 2026-08-23T12:30:00Z' -r
complete -c kubectl-why-pending -l timeout -d 'Give up waiting after this long, such as 90s; 0 never does [default: 5m, but none for a watch, a log or a build]' -r
complete -c kubectl-why-pending -l kubeconfig -d 'The kubeconfig file to use' -r -F
complete -c kubectl-why-pending -l context -d 'The kubeconfig context to use' -r
complete -c kubectl-why-pending -l cluster -d 'The kubeconfig cluster to use' -r
complete -c kubectl-why-pending -l user -d 'The kubeconfig user to use' -r
complete -c kubectl-why-pending -s s -l server -d 'The API server\'s address' -r
complete -c kubectl-why-pending -l token -d 'A bearer token' -r
complete -c kubectl-why-pending -l username -d 'The name for basic authentication' -r
complete -c kubectl-why-pending -l password -d 'The password for basic authentication' -r
complete -c kubectl-why-pending -l as -d 'Act as this user or service account' -r
complete -c kubectl-why-pending -l as-group -d 'Act as a member of this group. Repeatable' -r
complete -c kubectl-why-pending -l as-uid -d 'Act with this user ID' -r
complete -c kubectl-why-pending -l as-user-extra -d 'Act with this extra attribute. Repeatable' -r
complete -c kubectl-why-pending -l certificate-authority -d 'The certificates that may sign the server\'s' -r -F
complete -c kubectl-why-pending -l client-certificate -d 'A client certificate' -r -F
complete -c kubectl-why-pending -l client-key -d 'The client certificate\'s key' -r -F
complete -c kubectl-why-pending -l insecure-skip-tls-verify -d 'Accept any server certificate, which lets others read the traffic' -r -f -a "true\t''
false\t''"
complete -c kubectl-why-pending -l tls-server-name -d 'The name to expect in the server\'s certificate' -r
complete -c kubectl-why-pending -l proxy-url -d 'Reach the API server through this http, https or socks5 proxy' -r
complete -c kubectl-why-pending -l kuberc -d 'The kuberc file, whose policy says which credential plugins may run' -r -F
complete -c kubectl-why-pending -l match-server-version -d 'Exit 1 unless the server\'s version is kubectl\'s' -r -f -a "true\t''
false\t''"
complete -c kubectl-why-pending -l request-timeout -d 'Give up on a single request after this long; 0 waits until --timeout' -r
complete -c kubectl-why-pending -l chunk-size -d 'Objects to ask for in each request; 0 reads each list in one' -r
complete -c kubectl-why-pending -l disable-compression -d 'Do not ask for compressed responses' -r -f -a "true\t''
false\t''"
complete -c kubectl-why-pending -l warnings-as-errors -d 'Exit 1 if the server sends a warning' -r -f -a "true\t''
false\t''"
complete -c kubectl-why-pending -l cache-dir -d 'Accepted for kubectl\'s sake; nothing is cached' -r -f -a "(__fish_complete_directories)"
complete -c kubectl-why-pending -s v -l v -d 'From 6 up, log each request to stderr' -r
complete -c kubectl-why-pending -s o -l output -d 'text, wide (nothing left out), json, yaml, name, or with -f markdown' -r -f -a "text\t''
wide\t''
json\t''
yaml\t''
name\t''
markdown\t''"
complete -c kubectl-why-pending -l install-completer -d 'Set up Tab after a krew install' -r -f -a "(__fish_complete_directories)"
complete -c kubectl-why-pending -s w -l watch -d 'Keep following, and print what changes'
complete -c kubectl-why-pending -s R -l recursive -d 'Also read the subfolders of a -f folder'
complete -c kubectl-why-pending -l audit -d 'What would get stuck on its next restart or rollout?'
complete -c kubectl-why-pending -l capacity -d 'How many more replicas fit, and who holds the room? With --without-node, after that loss'
complete -c kubectl-why-pending -l fix -d 'Choose a remedy and apply it. With --yes alone, only evict the verified blockers of a deadlock'
complete -c kubectl-why-pending -l strict -d 'Also exit 3 for warnings and what was not checked'
complete -c kubectl-why-pending -s y -l yes -d 'Do not ask for confirmation'
complete -c kubectl-why-pending -l assume-complete -d 'Treat kinds missing from the dump as empty'
complete -c kubectl-why-pending -s h -l help -d 'Print help'
complete -c kubectl-why-pending -s V -l version -d 'Print version'
