# Every name that a user can choose tries to become markup, script or another address.
partition: hostile
queues:
  partitions:
    - name: hostile
      queues:
        - name: root
          submitacl: "*"
          properties: {"<img src=x>": "</dd><script>window.injected=1</script>"}
          queues: [{name: "a#b/c"}]
nodes:
  - name: "../<img src=x onerror=window.injected=1>?a=b#c"
    resources: {cpu: 4, "<marquee>": 2}
    labels: {"<marquee>": "\"><img src=x>&search=x"}
jobs:
  - name: "\"'><script>window.injected=1</script>\u202e%2f&id=x"
    queue: root.a#b/c
    namespace: <marquee>
    user: someone
    gang: {style: soft, timeout: 1h}
    tasks:
      - {name: "<img src=x>", pods: 3, minMembers: 2, resources: {cpu: 1, "<marquee>": 1}}
  - {name: "javascript:window.injected=1", queue: <marquee>, namespace: a, user: "<img src=x>", groups: <marquee>, resources: {cpu: 1}}
