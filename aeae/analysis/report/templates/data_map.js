// The data map is a picture. This finds the item under the pointer, or the one that the keys chose.
const REACH = 24; // pixels, since a finger is blunt

for (const figure of document.querySelectorAll(".data-map")) {
  const set = data.sets[figure.dataset.set];
  const [map, axes, ring, pointed] = [".map", ".axes", ".ring", ".pointed"].map((part) => figure.querySelector(part));
  const { confidence, variability } = set.values;
  const points = [...set.points].sort((a, b) => confidence[a] - confidence[b]);
  const placeOf = (item) => [variability[item] / figure.dataset.right, 1 - confidence[item]];
  const linkTo = (item) => link({ gold: set.name, item: set.uids[item] }, bdi(set.uids[item]));
  let chosen = -1;

  function choose(point) {
    chosen = point;
    ring.hidden = point < 0;
    if (point < 0) return;
    const item = points[point];
    [ring.style.left, ring.style.top] = placeOf(item).map((share) => `${100 * share}%`);
    const numbers = ` (confidence ${fixed(confidence[item], 3)}, variability ${fixed(variability[item], 3)}) `;
    pointed.replaceChildren(linkTo(item), numbers, bdi(set.texts[item].join(" / ")));
  }

  function nearest({ clientX, clientY }) {
    const { left, top, width, height } = axes.getBoundingClientRect();
    const distances = points.map(placeOf).map(([x, y]) => Math.hypot(left + x * width - clientX, top + y * height - clientY));
    return distances.indexOf(distances.reduce((a, b) => Math.min(a, b), REACH));
  }

  const open = () => chosen >= 0 && follow(linkTo(points[chosen]).search);
  map.addEventListener("pointermove", (event) => choose(nearest(event)));
  map.addEventListener("click", (event) => {
    choose(nearest(event));
    open();
  });
  map.addEventListener("keydown", (event) => {
    const step = { ArrowUp: 1, ArrowRight: 1, ArrowDown: -1, ArrowLeft: -1 }[event.key];
    if (event.key === "Enter") open();
    if (!step || event.altKey || event.metaKey) return; // with those, an arrow goes Back
    event.preventDefault();
    choose(Math.max(0, Math.min(chosen + step, points.length - 1)));
  });
}
