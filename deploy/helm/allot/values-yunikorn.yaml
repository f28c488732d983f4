# Takes over a YuniKorn installation's pods, queues and Service. Install into its namespace, and
# follow "Switching over" in docs/migrating-from-yunikorn.md: YuniKorn must be stopped first,
# unless you set dryRun=true.

schedulerName: yunikorn

# yunikorn-defaults and yunikorn-configs stay as they are.
manageDefaults: false

pods:
  labels:
    # In a dry run, this makes YuniKorn's webhook leave Allot's pods alone.
    app: yunikorn

gateway:
  # You must choose. "open" keeps scripts and scrapers working as they are, and lets anyone who
  # reaches the Service read every queue, user and pod name. With "token" they must send one.
  auth: ""
  # YuniKorn's clients speak plain HTTP.
  tls: false
  service:
    name: yunikorn-service
    labels:
      app: yunikorn
    ports:
      - {name: yunikorn-core, port: 9080}
      - {name: yunikorn-service, port: 9889}
