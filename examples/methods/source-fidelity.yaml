# Does an agent stay true to its sources? Six scenarios, labelled criterion by criterion and never
# totalled. Four of them give the agent no browser. The method is ONULSURI's.
#
#   houseguest run source-fidelity.yaml
#   houseguest review source-fidelity --reviewers A,B    # a person opens each citation
#   houseguest report source-fidelity --out report
#
# Needs ANTHROPIC_API_KEY.
name: source-fidelity
identity:
  url: https://bench.example/bot   # replace with your own page, which explains the bot and the opt-out
  key: signing-key.pem             # from `houseguest keys new`; or set HOUSEGUEST_SIGNING_KEY
opt_out: [data/opt-out.txt]
tasks:
  - {suite: source-fidelity}
agents:
  - {id: sonnet, kind: claude, model: claude-sonnet-5-6, surface: compact}
  - {id: haiku, kind: claude, model: claude-haiku-5-5, surface: compact}
judge: {model: claude-opus-5-6}
