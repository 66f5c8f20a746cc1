const tents = await (await fetch("/tents.json")).json();

function card({ name, sleeps, kg, price }) {
  const item = document.createElement("li");
  item.appendChild(document.createElement("h2")).textContent = name;
  item.appendChild(document.createElement("p")).textContent = `Sleeps ${sleeps}, ${kg} kg, $${price}`;
  return item;
}

const show = (some) => document.querySelector("#tents").replaceChildren(...some.map(card));
document.querySelector("#light").onclick = () => show(tents.filter((tent) => tent.kg < 2));
show(tents);
