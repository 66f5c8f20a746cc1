// The text of the first element that a CSS selector matches, or null.
(selector) => document.querySelector(selector)?.innerText ?? null
