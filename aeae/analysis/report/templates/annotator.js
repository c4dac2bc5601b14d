// What the audit adds to the item browser: who gave each vote, and a view of one annotator.
const MOST_NAMES = 20;
const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const bdi = (text) => element("bdi", {}, text);
const labelOf = (set, label) => element("bdi", { className: "label" }, set.labels[label]);
const annotatorIn = (set, view) => set.annotators.find(({ name }) => name === view.annotator);
const annotatorLink = (set, { name }) => link({ gold: set.name, annotator: name }, bdi(name));
const votesOf = (annotator) => sum(annotator.counts.map(([, votes]) => votes));
const patternOf = ({ pattern }, tag) => (pattern ? [element(tag, { className: "pattern" }, `${pattern} answerer`)] : []);

// The data lists each annotator's votes. This gives an item's, as pairs of a label and an annotator.
function votesOn(set, item) {
  if (!set.votesByItem) {
    set.votesByItem = set.uids.map(() => []);
    for (const annotator of [...set.annotators].sort((a, b) => (a.name < b.name ? -1 : 1))) {
      annotator.items.forEach((own, at) => set.votesByItem[own].push([annotator.labels[at], annotator]));
    }
  }
  return set.votesByItem[item];
}

function votersLine(set, item, label, view) {
  const isChosen = ({ name }) => name === view.annotator;
  const all = votesOn(set, item).flatMap(([own, annotator]) => (own === label ? [annotator] : []));
  const shown = all.sort((a, b) => isChosen(b) - isChosen(a)).slice(0, view.item ? Infinity : MOST_NAMES);
  const names = shown.flatMap((annotator, at) => [
    at ? ", " : " by ",
    Object.assign(annotatorLink(set, annotator), { className: isChosen(annotator) ? "chosen" : "" }),
  ]);
  const [votes, more] = [set.counts[item][label], all.length - shown.length];
  if (more) names.push(" and ", link({ gold: set.name, item: set.uids[item] }, `${count(more)} more`));
  if (all.length && votes > all.length) names.push(` and ${count(votes - all.length)} unnamed`);
  return element("div", {}, `${counted(votes, "vote")} for `, labelOf(set, label), ...names);
}

extras.ofItem = (set, item, view) => {
  const voted = [...set.labels.keys()].filter((label) => set.counts[item][label]);
  const lines = votesOn(set, item).length ? voted.map((label) => votersLine(set, item, label, view)) : [];
  if (item in set.suspects && !view.annotator) {
    const [label, annotator] = set.suspects[item];
    const by = annotator < 0 ? [] : [" by ", annotatorLink(set, set.annotators[annotator])];
    lines.push(element("div", { className: "most-suspect" }, "Most suspect: ", labelOf(set, label), ...by));
  }
  return [element("div", { className: "voters" }, ...lines)];
};

// As in ambiguous.csv.
function votersInWords(set, item) {
  const ofLabel = (label, at) => {
    const names = votesOn(set, item).flatMap(([own, { name }]) => (own === at ? [name] : []));
    return names.length ? [`${counted(names.length, "vote")} for ${label} by ${names.join(", ")}`] : [];
  };
  return set.labels.flatMap(ofLabel).join("; ");
}

extras.columns = (set) => (set.annotators.length ? { annotators: (item) => votersInWords(set, item) } : {});

// An annotator's items are sorted by the score of their own vote. Their votes come in that order.
extras.scope = (set, view) => {
  if (!view.annotator) return null;
  const { items = [], labels, others, scores } = annotatorIn(set, view) ?? {};
  const isWanted = (label, wanted) => !wanted || set.labels[label] === wanted;
  const isAbout = (item) => !view.about || set.uids[item].endsWith(`: ${view.about}`);
  const suspect = new Map();
  items.forEach((item, at) => {
    const isShown = isWanted(labels[at], view.said) && isWanted(others[at], view.others) && isAbout(item);
    if (isShown && !suspect.has(item)) suspect.set(item, scores[at] ?? null);
  });
  return { candidates: [...suspect.keys()], values: { ...set.values, suspect: Object.fromEntries(suspect) } };
};

extras.keptItems = "those that its lists and its map lead to, each annotator's most suspect, ";

extras.status = (set, view) => {
  if (!view.annotator || view.item) return "";
  const annotator = annotatorIn(set, view);
  if (!annotator) return ` The set has no annotator “${view.annotator}”.`;
  const others = view.others ? ` and the others said “${view.others}”` : "";
  const which = view.said ? `said “${view.said}”${view.about ? ` to “${view.about}”` : ""}${others}` : "voted";
  const [held, all] = [annotator.items.length, votesOf(annotator)];
  const sample =
    ` The page holds ${count(held)} of their ${counted(all, "vote")}, with the most suspect among them.` +
    " suspects.csv has them all.";
  return ` These are items where ${annotator.name} ${which}.${held < all ? sample : ""}`;
};

function tableOf(className, columns, rows) {
  const head = element("thead", {}, element("tr", {}, ...columns.map((column) => heading("col", column))));
  return element("div", { className: "scroll" }, element("table", { className }, head, element("tbody", {}, ...rows)));
}

// A row whose link narrows the annotator's items down.
function filterRow(set, view, filter, before, text, after = []) {
  const cells = [...before, filter ? link({ gold: set.name, annotator: view.annotator, ...filter }, text) : text];
  const ariaCurrent = view.said === filter?.said && view.others === (filter.others ?? "") && view.about === (filter.about ?? "");
  return element("tr", { ariaCurrent }, ...cells.map((cell) => element("td", {}, cell)), ...after);
}

function labelCounts(set, annotator, view) {
  const [own, all, total] = [new Map(annotator.counts), votesOf(annotator), sum(set.votesByLabel)];
  const percent = (share, colour) => bar(share, `${fixed(100 * share, 1)}%`, colour);
  const commonest = [...own.keys()].sort((a, b) => own.get(b) - own.get(a));
  const rows = (set.labels.length <= MOST_LABELS ? [...set.labels.keys()] : commonest).map((label) => {
    const votes = own.get(label) ?? 0;
    const shares = [percent(votes / all, "var(--link)"), percent(set.votesByLabel[label] / total, "var(--quiet)")];
    return filterRow(set, view, votes ? { said: set.labels[label] } : null, [labelOf(set, label)], counted(votes, "vote"), shares);
  });
  const table = (part) => tableOf("label-counts", ["Label", "They gave", "Their share", "Everyone's"], part);
  const rest = rows.splice(MOST_LABELS);
  const summary = element("summary", {}, counted(rest.length, "more label"));
  return [table(rows), ...(rest.length ? [element("details", {}, summary, table(rest))] : [])];
}

function confusions(set, annotator, view) {
  if (!annotator.confusions.length) return [element("p", {}, "They never went against a label that won among the others.")];
  const rows = annotator.confusions.map(([said, others, votes, outOf, about]) => {
    const filter = { said: set.labels[said], others: set.labels[others], about };
    const cells = [...(about ? [bdi(about)] : []), labelOf(set, said), labelOf(set, others)];
    return filterRow(set, view, filter, cells, `${count(votes)} of ${count(outOf)}`);
  });
  const about = annotator.confusions[0][4] ? ["About"] : [];
  const more = annotator.moreConfusions ? `, with ${count(annotator.moreConfusions)} more of theirs` : "";
  return [
    tableOf("confusions", [...about, "They said", "The others said", "Times"], rows),
    element(
      "p",
      { className: "quiet" },
      "Each is out of their votes where the others said that label. Everyone's are in ",
      element("a", { href: "confusions.csv" }, "confusions.csv"),
      `${more}.`,
    ),
  ];
}

function standing(annotator) {
  const number = (parts) => element("span", { className: "number" }, parts.join(" ").trim());
  const given = `They gave ${counted(votesOf(annotator), "vote")}`;
  if (!annotator.shared) return [`${given}, and share no item with anybody.`];
  return [
    ...[`${given}, and share ${counted(annotator.shared, "item")} with others. They agree with another with a chance of `],
    ...[number(annotator.agreement), ", and their gap to the others is ", number(annotator.gap), "."],
  ];
}

extras.show = (set, view) => {
  const annotator = view.item ? undefined : annotatorIn(set, view);
  byId("annotator").hidden = !annotator;
  byId("items").querySelector("h2").textContent = annotator ? "Annotator" : "Items";
  if (!annotator) return;
  const part = (title, nodes) => element("div", {}, element("h4", {}, title), ...nodes);
  const allTheirs = view.said ? [link({ gold: set.name, annotator: annotator.name }, "Show all their items"), " · "] : [];
  byId("annotator").replaceChildren(
    element("h3", {}, bdi(annotator.name), " ", ...patternOf(annotator, "span")),
    ...Object.entries(annotator.groups).map(([trait, value]) => element("p", { className: "quiet" }, bdi(trait), ": ", bdi(value))),
    element("p", {}, ...standing(annotator)),
    element(
      "div",
      { className: "tables" },
      part("Their labels", labelCounts(set, annotator, view)),
      part("Their confusions", confusions(set, annotator, view)),
    ),
    element("h4", {}, "Their items"),
    element("p", {}, ...allTheirs, link({ gold: set.name }, "Show everyone's items")),
  );
};
