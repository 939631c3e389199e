// The trail of a subject: from data through code to print.

function fileStep({ path, sha256, credit }) {
  const checksum = sha256 && make("p.soft", { title: sha256 }, code(`sha256 ${sha256.slice(0, 12)}`));
  return item(line(code(path)), credit && soft(credit), checksum);
}

function constantStep(name) {
  const { text, source, line: number } = data.constants[name];
  const origin = [soft("Cited from ", make("cite", {}, data.citations[source])), soft(code(`data/constants.toml:${number}`))];
  return item(line(code(`const.${name}`), `: ${text}`), origin);
}

function dataSteps({ chain, constants }) {
  const all = (field) => chain.flatMap((name) => data.origins[name][field]);
  const read = grouped(all("data"), (file) => file.path).map(([, same]) => same[0]);
  const cited = [...new Set([...constants, ...all("constants")])].filter((name) => Object.hasOwn(data.constants, name));
  const steps = [
    folded(read.map(fileStep), 2, "file"),
    folded(cited.map(constantStep), Math.max(1, constants.length), "constant"),
    folded([...new Set(all("conditions"))].map((text) => item(soft(`Relies on ${text}`))), 2, "input"),
  ].flat();
  return steps.length || !chain.length ? steps : [item(soft("The code reads no file."))];
}

function codeStep(name) {
  const { title, runs, code: numbers, producer, outputs: paths } = data.origins[name];
  const { kind, file, line: number, about } = producer;
  const heading = [line(code(`${title}  ${file}:${number}`)), runs && soft(`Over ${runs}`)];
  const listing = (one) => [soft(code(`${one.file}:${one.line}`)), make("pre.code", {}, one.text)];
  const listings = numbers.length && onRequest("Show the code", () => numbers.map((n) => listing(data.code[n])));
  if (kind !== "step") return item(heading, about && soft(about), listings);
  return item(heading, make("pre.prose", {}, about), paths.length && soft("Writes ", code(paths.join(", "))), listings);
}

const keyLink = (key) => {
  const result = resultOf.get(key);
  return result && result !== picked ? link(code(key), () => follow(result)) : code(key);
};

function resultStep(key) {
  const { text, about, exact, members = {} } = resultOf.get(key) ?? {};
  const inner = Object.entries(members).map(([name, value]) => soft(keyLink(name), `: ${value}`));
  return item(
    line(keyLink(key), text && `: ${text}`),
    about && soft(about),
    exact && soft(`Before rounding: ${exact}`),
    !isTable(picked) && folded(inner, 12, "value"),
  );
}

function placeStep(use, role) {
  const where = link(place(use), () => go(use));
  const text = use.kind === "claim" ? `“${use.text}”` : isTable(use) ? "in a table" : use.text;
  const how = { equal: use.prints, computes: use.expression, claims: use.expression }[role];
  return item(
    line(where, use !== picked && `: ${text}`, use.table && ` in a table [${use.row}, ${use.column}]`),
    soft(code(`${use.file}:${use.line}`), how && [" as ", code(how)]),
    use === picked && make("pre.prose", {}, use.written),
  );
}

function outputStep(output, text) {
  const links = output.sightings.map((seen) => [link(place(seen), () => go(output, seen)), " "]);
  const name = output === picked ? null : [link(code(output.name), () => follow(output)), ` has the label ${text}`];
  return item(name && line(name), line(links.length ? links : placeOfOutput(output)));
}

/** Everywhere that a result is printed or leant on. `first` is the use that was picked. */
function placeSteps(result, first) {
  const others = (role) =>
    placesOf(result, role).filter((use) => use !== first).map((use) => placeStep(use, role));
  const doubted = (steps, doubt) => (steps.length ? [...steps, item(soft(doubt))] : []);
  const prints = [...(first ? [placeStep(first)] : []), ...others("prints")];
  const labelled = figuresOf(result).map(([figure, text]) => outputStep(figure, text));
  return {
    Print: prints.length ? folded(prints, 8, "place") : [item(soft("No command prints this key."))],
    "Printed under another key": doubted(
      folded(others("equal"), 5, "place"),
      "These hold exactly the same value. Whether one is a copy of the other is not recorded.",
    ),
    "In figures": labelled,
    "Calculations that read it": folded(others("computes"), 3, "place"),
    "Claims that read it": folded(others("claims"), 3, "claim"),
  };
}

function outputSteps(output) {
  const { takes, labels } = data.origins[output.chain[0]];
  const shown = Object.entries(labels).filter(([, keys]) => keys.length);
  const rest = Object.keys(labels).filter((text) => !labels[text].length);
  return {
    "Results that it took": takes.map((name) => item(line(code(name)))),
    "Numbers in its labels": [
      ...shown.map(([text, keys]) => item(line(text), folded(keys.map((key) => soft("from ", keyLink(key))), 2, "key"))),
      ...(rest.length ? [item(line(rest.join("; ")), soft(data.unkeyed))] : []),
    ],
    Print: [outputStep(output), output.latex && onRequest("Show the file", () => make("pre.code", {}, output.latex))],
  };
}

function stepsOf(subject) {
  if (subject.kind === "file") {
    return { File: [fileStep(subject)], "Read by": folded(subject.readers.map(codeStep), 8, "reader") };
  }
  const accepted = subject.chain.flatMap((name) => data.origins[name].accepted);
  const origins = {
    Data: dataSteps(subject),
    Code: folded(subject.chain.map(codeStep), 3, "function"),
    "Accepted changes": folded(accepted.map((text) => item(line(text))), 3, "change"),
  };
  if (subject.kind === "output") return { ...origins, ...outputSteps(subject) };
  const reads = subject.keys.map(resultStep);
  if (subject.kind === "claim") return { "Values that it reads": reads, ...origins, Print: [placeStep(subject)] };
  const result = resultOf.get(subject.prints ?? (subject.document && !isTable(subject) ? null : subject.keys[0]));
  return { ...origins, Result: folded(reads, 4, "result"), ...placeSteps(result, subject.document && subject) };
}

function gridOf(table) {
  const columns = [...new Set(table.cells.map((cell) => cell.column))];
  const lines = grouped(table.cells, (cell) => cell.row).map(([name, own]) => {
    const at = (column) => own.filter((cell) => cell.column === column).map((cell) => link(cell.text, () => go(cell)));
    return make("tr", {}, make("th", {}, name), columns.map((column) => make("td", {}, at(column))));
  });
  const header = make("tr", {}, ["", ...columns].map((name) => make("th", {}, name)));
  return make("div.cells", {}, make("table", {}, header, lines));
}

function trailOf(subject) {
  const control = (text, ariaLabel, onclick) => make("button", { ariaLabel, onclick }, text);
  const subtitle = {
    value: () => [line(code(subject.expression)), isTable(subject) && onRequest("Show the cells", () => gridOf(subject))],
    cell: () => line(`Row ${subject.row}, column ${subject.column} of `, link(code(subject.expression), () => go(subject.table))),
    claim: () => line("Holds while ", code(subject.expression)),
    waiver: () => line(`Not a result: ${subject.expression}`),
  }[subject.kind];
  const steps = Object.entries(stepsOf(subject)).filter(([, items]) => items.length);
  return [
    make(
      "div.steps",
      {},
      make(`mark.${subject.kind}`, {}, KINDS[subject.kind]),
      control("←", "Previous", () => step(-1)),
      control("→", "Next", () => step(1)),
      control("×", "Close", closeTrail),
    ),
    make(label(subject).length > 40 ? "h2.long" : "h2", {}, label(subject)),
    subtitle?.(),
    subject.variables?.map((variable) => soft("where ", code(variable))),
    make("ol", {}, steps.map(([title, items]) => make("li", {}, make("h3", {}, title), items))),
  ];
}

function welcome() {
  const entry = (term, text) => [make("dt", {}, term), make("dd", {}, text)];
  const tally = (kind, all = usesOf(kind)) => make(`mark.${kind}`, {}, all.length.toLocaleString("en"));
  const keys = (...names) => names.map((name) => [make("kbd", {}, name), " "]);
  return [
    make("h2.long", {}, "Pick anything tinted, or a figure, to see its way from data through code to print."),
    make(
      "dl",
      {},
      entry(tally("value"), "values and tables computed from data, or cited"),
      entry(tally("claim"), "claims that every build checks against the results"),
      entry(tally("waiver"), "numbers typed by hand, each with its reason"),
      outputs.length && entry(tally("output", outputs), "figures and files made by code"),
    ),
    data.allowed.length && line(link(`${counted(data.allowed.length, "finding")} let pass`, () => visit({ view: ":allowed" }))),
    data.withheld && soft(`Left out: ${counted(data.withheld, "use")} on no page, as in speaker notes.`),
    make(
      "dl.soft",
      {},
      entry(keys("/"), "search"),
      entry(keys("n", "p"), "next, previous"),
      entry(keys("t"), "go to the trail"),
      entry(keys("Esc"), "close it"),
    ),
  ];
}
