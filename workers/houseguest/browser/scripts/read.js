// The text that a frame shows, open shadow roots included, cut to `limit` characters.
(limit) => {
  const root = document.body ?? document.documentElement;
  const parts = [root?.innerText ?? root?.textContent ?? ""];
  const enter = (scope) => {
    for (const { shadowRoot } of scope.querySelectorAll("*")) {
      if (!shadowRoot) continue;
      for (const node of shadowRoot.childNodes) {
        if (node.nodeType === Node.TEXT_NODE) parts.push(node.data.trim());
        else if (node.checkVisibility?.()) parts.push(node.innerText ?? "");
      }
      enter(shadowRoot);
    }
  };
  enter(document);
  return JSON.stringify({
    title: String(document.title).slice(0, 500),
    text: parts.filter(Boolean).join("\n").slice(0, limit),
  });
}
