apiVersion: 1
providers:
  - name: Houseguest
    type: file
    options:
      path: /etc/houseguest/dashboards
