"use strict";
// Users' text reaches the page only through append() and Option(), which never parse it.
const data = JSON.parse(document.getElementById("data").textContent);
const PAGE = 25;
const MOST_BARS = 12;
const byId = (id) => document.getElementById(id);
let matches = [];
let page = 0;

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

function bars(shown, shares, texts, colour, names) {
  const grid = element("div", names ? "bars named" : "bars");
  for (const label of shown) {
    const bar = element("div", "");
    bar.style.width = `${100 * shares[label]}%`;
    bar.style.background = colour;
    if (names) grid.append(element("span", "", names[label]));
    grid.append(element("div", "track", bar), element("span", "", texts[label]));
  }
  return grid;
}

// With many labels, those that the votes or some model rate highest.
function shownLabels(set, item, shares) {
  const weight = (k) => Math.max(shares[k], ...set.recipes.map((r) => r.probs[item][k]));
  const top = [...set.labels.keys()].sort((a, b) => weight(b) - weight(a)).slice(0, MOST_BARS);
  return top.sort((a, b) => a - b);
}

function row(set, item) {
  const counts = set.counts[item];
  const total = counts.reduce((a, b) => a + b);
  const shares = counts.map((count) => count / total);
  const shown = shownLabels(set, item, shares);
  const metric = byId("metric").value;
  const texts = set.texts[item].map((text) => element("div", "", text));
  const cells = [
    element("td", "", ...texts, element("div", "quiet", set.uids[item])),
    element("td", "", bars(shown, shares, counts, "#444", set.labels)),
  ];
  for (const recipe of set.recipes) {
    const probs = recipe.probs[item];
    const cell = element("td", "", bars(shown, probs, probs.map((q) => q.toFixed(2)), recipe.colour));
    if (metric) {
      const value = recipe.metrics[metric][item]?.toFixed(3) ?? "n/a";
      cell.append(element("div", "quiet", `${data.metrics[metric]} ${value}`));
    }
    cells.push(cell);
  }
  return element("tr", "", ...cells);
}

function show() {
  const set = data.sets[byId("set").value];
  const visible = matches.slice(page * PAGE, (page + 1) * PAGE);
  const heads = ["Item", "Votes", ...set.recipes.map((recipe) => recipe.name)];
  byId("browser").tHead.replaceChildren(element("tr", "", ...heads.map((h) => element("th", "", h))));
  byId("browser").tBodies[0].replaceChildren(...visible.map((item) => row(set, item)));
  const range = `${page * PAGE + 1} to ${page * PAGE + visible.length} of ${matches.length} items`;
  const sample = ` (the page holds ${set.uids.length} evenly spaced items of ${set.total})`;
  byId("status").textContent =
    (matches.length ? range : "No item matches") + (set.uids.length < set.total ? sample : "");
  byId("previous").disabled = page === 0;
  byId("next").disabled = (page + 1) * PAGE >= matches.length;
}

function select() {
  const set = data.sets[byId("set").value];
  const metric = byId("metric").value;
  const keys = metric ? set.recipes[byId("recipe").value].metrics[metric] : set.agreement;
  const [least, most] = [Number(byId("least").value || 0), Number(byId("most").value || 1)];
  const search = byId("search").value.trim().toLowerCase();
  const direction = Number(byId("direction").value);
  matches = [...set.uids.keys()]
    .filter((item) => least <= set.agreement[item] && set.agreement[item] <= most)
    .filter((item) => [set.uids[item], ...set.texts[item]].join("\n").toLowerCase().includes(search))
    .sort((a, b) => (keys[a] === null) - (keys[b] === null) || direction * (keys[a] - keys[b]));
  byId("recipe").disabled = !metric;
  page = 0;
  show();
}

data.sets.forEach((set, at) => byId("set").add(new Option(set.name, at)));
data.sets[0].recipes.forEach((recipe, at) => byId("recipe").add(new Option(recipe.name, at)));
for (const [key, name] of Object.entries({ "": "Agreement", ...data.metrics })) {
  byId("metric").add(new Option(name, key, false, key === "kl"));
}
byId("controls").addEventListener("input", select);
byId("controls").addEventListener("submit", (event) => event.preventDefault());
byId("previous").addEventListener("click", () => { page -= 1; show(); });
byId("next").addEventListener("click", () => { page += 1; show(); });
select();
