# Short look-ups, each with a known answer or a known shape. `group` parts the sites that seldom
# challenge a bot from those that often do.
- id: tungsten
  site: wikipedia.org
  group: open
  ask: What atomic number does Wikipedia give for tungsten?
  check: {type: number, min: 74, max: 74}
- id: zoneinfo
  site: python.org
  group: open
  ask: By the documentation, which version of Python added the zoneinfo module? Give the number alone.
  check: {type: one_of, values: ["3.9", Python 3.9]}
- id: paper-title
  site: arxiv.org
  group: open
  ask: What is the title of arXiv paper 1512.03385?
  check: {type: exact, value: Deep Residual Learning for Image Recognition}
- id: film-year
  site: imdb.com
  group: protected
  ask: In which year does IMDb say that Fritz Lang's Metropolis came out?
  check: {type: regex, value: '\b1927\b'}
- id: bookcase-price
  site: ikea.com
  group: protected
  ask: What does a white BILLY bookcase cost? Any size will do.
  check: {type: price}
