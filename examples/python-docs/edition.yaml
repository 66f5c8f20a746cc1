# Python's own manual, served from this machine: a real site that needs nobody's permission.
#
#   apt-get install python3.11-doc
#   python3 -m http.server 8311 --bind 127.0.0.1 --directory /usr/share/doc/python3.11/html &
#   houseguest keys new                      # in this folder
#   houseguest run edition.yaml              # needs ANTHROPIC_API_KEY; or add --agent control
#   houseguest report python-docs --out report
#
# Add `--store s3://BUCKET/PREFIX` to both commands to keep the traces in S3.
name: python-docs
identity:
  url: https://bench.example/bot
  key: signing-key.pem
etiquette: {pause: 1}

sites:
  - {url: "http://docs.localhost:8311", vertical: reference}

tasks:
  - id: search-toml
    start: /search.html?q=tomllib
    ask: Use the site's search to find the module that parses TOML. Which version of Python added it?
    check: [{type: regex, value: '\b3\.11\b'}, {type: page, url: /library/tomllib.html}]
    reference:
      - click: Parse TOML files   # a result that the page's own script finds
      - read: .versionadded

  - id: pickle-protocol
    ask: Which pickle protocol is the default?
    check: {type: regex, value: '\b4\b'}
    reference:
      - goto: /library/pickle.html
      - read: '[id="pickle.DEFAULT_PROTOCOL"] + dd'

  - id: cache-size
    ask: What is the default `maxsize` of `functools.lru_cache`?
    check: {type: number, min: 128, max: 128}
    reference:
      - goto: /library/functools.html
      - read: '[id="functools.lru_cache"] + dt .default_value'

  - id: pickle-safety
    ask: Is the pickle module secure? Answer yes or no, and quote the sentence that says so.
    check: {type: yes_no, value: no}
    reference:
      - goto: /library/pickle.html
      - quote: .admonition.warning p:nth-of-type(2)
      - answer: "no"

  - id: tutorial-classes
    ask: Open the tutorial's chapter on classes.
    check: {type: page, url: /tutorial/classes.html, text: Inheritance}
    reference:
      - click: Tutorial
      - click: 9. Classes
      - read: h1

agents:
  - {id: control, kind: reference}
  - {id: sonnet, kind: claude, model: claude-sonnet-5-6}
