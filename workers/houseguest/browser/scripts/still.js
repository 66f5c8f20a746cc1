// Resolves once the document has not changed for `quiet` ms, or after `most` ms.
([quiet, most]) => new Promise((resolve) => {
  const finish = () => {
    observer.disconnect();
    resolve();
  };
  let timer = setTimeout(finish, quiet);
  const observer = new MutationObserver(() => {
    clearTimeout(timer);
    timer = setTimeout(finish, quiet);
  });
  observer.observe(document, { childList: true, characterData: true, subtree: true });
  setTimeout(finish, most);
})
