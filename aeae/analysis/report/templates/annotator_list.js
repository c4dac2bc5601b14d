// Each set's annotators, a page at a time, since there may be many thousands.
for (const figure of document.querySelectorAll(".annotators")) {
  const set = data.sets[figure.dataset.set];
  const [search, turns] = [figure.querySelector("input"), figure.querySelectorAll("button")];
  const perPage = Number(figure.dataset.page);
  let first = 0;

  const estimate = ([value, span]) => element("td", {}, value, element("small", {}, span));
  const row = (annotator) =>
    element(
      "tr",
      {},
      element("th", { scope: "row" }, element("bdi", {}, link({ gold: set.name, annotator: annotator.name }, annotator.name)), ...patternOf(annotator, "small")),
      element("td", {}, count(annotator.shared)),
      estimate(annotator.agreement),
      estimate(annotator.gap),
    );

  function turnTo(place) {
    const pattern = searchPattern({ search: search.value });
    const isTyped = ({ name }) => name === search.value.trim(); // else "7" hides among all that hold a 7
    const found = set.annotators.filter(({ name }) => !pattern || pattern.test(name.normalize()));
    const shown = found.sort((a, b) => isTyped(b) - isTyped(a)).slice(place, place + perPage);
    first = place;
    figure.querySelector("tbody").replaceChildren(...shown.map(row));
    figure.querySelector("[role=status]").textContent = found.length
      ? `${count(first + 1)} to ${count(first + shown.length)} of ${counted(found.length, "annotator")}.`
      : "No name matches.";
    [turns[0].disabled, turns[1].disabled] = [first === 0, first + perPage >= found.length];
  }

  search.addEventListener("input", () => turnTo(0));
  for (const turn of turns) turn.addEventListener("click", () => turnTo(first + perPage * turn.dataset.turn));
  turnTo(0);
}
