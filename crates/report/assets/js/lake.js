// What the data means: who is downstream, and how each node stands.

const subjects = page.subjects ?? [];
const subjectsByName = new Map(subjects.map((subject) => [subject.name, subject]));
const isFailing = (status) => STATUSES[status].tone === 'bad';
const subjectLink = (subject) => h('a.name', { href: route('dataset', subject.name) }, subject.name);

const lineage = page.lineage ?? { nodes: [], jobs: [], runs: [], edges: [] };
const nodes = lineage.nodes.map((node) => ({ ...node, inputs: [], outputs: [], readingJobs: [] }));
for (const job of lineage.jobs) job.reads.forEach((place) => nodes[place].readingJobs.push(job));
for (const { source, destination, job, run, ...rest } of lineage.edges) {
  const edge = { source: nodes[source], destination: nodes[destination], job: lineage.jobs[job], run: lineage.runs[run], ...rest };
  edge.source.outputs.push(edge);
  edge.destination.inputs.push(edge);
}

const nodeRoute = (node, ...rest) => route('lineage', node.namespace, node.name, ...rest);
const edgeRoute = (edge) => nodeRoute(edge.destination, edge.source.namespace, edge.source.name);
const nodeNamed = (namespace, name) => nodes.find((node) => node.namespace === namespace && node.name === name);
/** As the commands find one: by its label, else by a name, else by the end of one. */
function nodeCalled(text) {
  const namesOf = (node) => [node.label, node.name, ...node.aliases.map(({ name }) => name)].map((name) => name.toLowerCase());
  const wanted = text.toLowerCase();
  const endsSo = (name) => name.endsWith(`.${wanted}`) || name.endsWith(`/${wanted}`);
  return nodes.find((node) => node.label === text) ?? nodes.find((node) => namesOf(node).includes(wanted)) ?? nodes.find((node) => namesOf(node).some(endsSo));
}

const readersOf = (node) => node.outputs.map((edge) => edge.destination);
const sourcesOf = (node) => node.inputs.map((edge) => edge.source);

/** All that can be reached from `starts`, nearest first and without themselves, each with the fewest steps to it. */
function stepsFrom(starts, next) {
  const steps = new Map(starts.map((start) => [start, 0]));
  for (const [node, count] of steps) next(node).forEach((other) => steps.has(other) || steps.set(other, count + 1));
  starts.forEach((start) => steps.delete(start));
  return steps;
}

const reach = (starts, next) => [...stepsFrom(starts, next).keys()];

/** An edge is known from its job's last good run, so a later failure is the job's alone. */
const hasFailed = ({ job, run }) => [job.state, run.state].some((state) => state === 'FAIL' || state === 'ABORT') && job.state !== 'COMPLETE';

const curatedNodes = new Map(nodes.filter((node) => node.kind === 'curated').map((node) => [node.gate, node]));

function nodeOf(subject) {
  const isTable = (node) => [node, ...(node.aliases ?? [])].some(({ name }) => name === subject.table);
  return curatedNodes.get(subject.dataset) ?? (subject.table ? nodes.find(isTable) : undefined);
}

const downstreamOf = (node) => (node ? reach([node], readersOf) : []);
const ownersOf = (some) => [...new Set(some.flatMap((each) => each.owners))].sort();

/** As `lineage impact` counts them: those of the datasets, of the jobs on the way, and of the jobs that only read. */
function ownersBelow(node) {
  const downstream = downstreamOf(node);
  const jobs = [node, ...downstream].flatMap((each) => [...each.outputs.map((edge) => edge.job), ...each.readingJobs]);
  return ownersOf([...downstream, ...jobs]);
}

const worst = (...statuses) => statuses.filter(Boolean).sort((a, b) => severity(a) - severity(b))[0];

/** What the checks of other tools say. Those on a landing folder are the gate's own. */
function outsideStatus(node) {
  if (!node?.failed_assertions || node.kind === 'landing') return undefined;
  return node.failed_assertions.length ? 'failed' : node.warned_assertions.length ? 'warning' : 'passed';
}

/** A node stands as the worst of its dataset, its audits and its own quality facets. */
function rateNodes() {
  for (const subject of subjects) {
    const node = nodeOf(subject);
    const outside = !subject.is_audit && outsideStatus(node);
    if (outside && outside !== 'passed') subject.status = worst(subject.status, outside);
    if (node) (node.subjects ??= []).push(subject);
  }
  subjects.sort((a, b) => severity(a.status) - severity(b.status));
  for (const node of nodes) {
    const gate = subjectsByName.get(node.gate);
    if (gate?.status === 'unreadable') node.status = 'unreadable';
    else if (node.kind === 'landing') node.status = gate?.held_objects ? 'held' : gate?.pending_objects ? 'pending' : 'clear';
    else if (node.kind === 'quarantine') node.status = gate?.quarantined_objects ? 'warning' : 'clear';
    else node.status = worst(outsideStatus(node), ...(node.subjects ?? []).map(({ status }) => status)) ?? 'unchecked';
  }
  const failing = nodes.filter((node) => node.kind !== 'landing' && isFailing(node.status));
  for (const node of reach(failing, readersOf)) {
    if (node.kind !== 'quarantine' && !isFailing(node.status)) node.status = 'at_risk';
  }
}
rateNodes();

const DIMENSIONS = ['completeness', 'uniqueness', 'validity', 'accuracy', 'consistency', 'integrity', 'timeliness', 'expectations'];
const passes = (rule) => rule.outcome === 'PASS' || rule.is_accepted;

/** How many of a run's rules pass, in one dimension or in all. Those that only warn have no part in a score. */
function score(run, dimension) {
  const counts = (rule) => rule.action !== 'warn' && (!dimension || (rule.dimension ?? 'expectations') === dimension);
  const rules = run?.rules.filter(counts) ?? [];
  const passed = rules.filter(passes).length;
  return rules.length ? { passed, all: rules.length, share: passed / rules.length } : null;
}

function scoreCell(found) {
  if (!found) return h('span.note', { title: 'No rules' }, '–');
  const title = `${found.passed} of ${counted(found.all, 'rule')} passed`;
  return h(`span.score.${found.share === 1 ? 'good' : 'bad'}`, { title }, percent(found.share), meter(found.share, found.share === 1 ? 'good' : 'bad'));
}
