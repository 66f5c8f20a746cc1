const answers = await (await fetch("/help.json")).json();
for (const [id, textContent] of Object.entries(answers)) {
  document.querySelector("#answers").append(Object.assign(document.createElement("p"), { id, textContent }));
}
