# From this folder:
#   python -m http.server 8000 --bind 127.0.0.1 --directory site &
#   houseguest keys new signing-key.pem
#   houseguest run edition.yaml
name: command-agent
identity:
  url: https://bench.example/bot
  key: signing-key.pem
sites:
  - {url: "http://127.0.0.1:8000"}
tasks:
  - id: returns
    ask: How many days do I have to return an item?
    check: {type: number, min: 30, max: 30}
agents:
  - {id: mine, kind: command, command: [python, my_agent.py], files: [my_agent.py]}
