// What the data means: who is downstream, and how each node stands.

const subjects = (page.subjects ?? []).toSorted((a, b) => severity(a.status) - severity(b.status));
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
const readersOf = (node) => node.outputs.map((edge) => edge.destination);
const sourcesOf = (node) => node.inputs.map((edge) => edge.source);

/** All that can be reached from `starts`, nearest first, without themselves. */
function reach(starts, next) {
  const seen = new Set(starts);
  for (const node of seen) next(node).forEach((other) => seen.add(other));
  return [...seen].slice(starts.length);
}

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

/** A node stands as the worst of its dataset and its audits, or else as its own quality facets say. */
function rateNodes() {
  for (const subject of subjects) {
    const node = nodeOf(subject);
    if (node) (node.subjects ??= []).push(subject);
  }
  for (const node of nodes) {
    const gate = subjectsByName.get(node.gate);
    if (gate?.status === 'unreadable') node.status = 'unreadable';
    else if (node.kind === 'landing') node.status = gate?.held_objects ? 'held' : 'clear';
    else if (node.kind === 'quarantine') node.status = gate?.quarantined_objects ? 'warning' : 'clear';
    else if (node.failed_assertions?.length && !gate) node.status = 'failed';
    else node.status = node.subjects?.[0].status ?? (node.failed_assertions ? 'passed' : 'unchecked');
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
