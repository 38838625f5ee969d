// The page of one dataset or audit.

/** Objects that are not settled. The latest run is shown above them, and is not repeated. */
function unsettledSection(title, runs, count, subject) {
  const others = runs.filter((run) => run.id !== subject.latest?.id);
  const summary = (run) => [h('strong', run.file), h('span.note', ` ${number(run.rows.held + run.rows.quarantined)} of ${counted(run.rows.read, 'record')} · `, when(run.started_at))];
  return others.length > 0 && section(title,
    longList('ul.cards', others, (run) => h('div.card', disclosure(summary(run), () => runView(run), run === others[0]))),
    count > runs.length && note(`${number(count - runs.length)} more are not listed.`));
}

/** `steps` has each node with its distance. */
function nodeList(steps) {
  const item = ([node, count]) => [h('a', { href: nodeRoute(node) }, node.label),
    h('span', h('span.note', node.kind === 'consumer' && 'consumer, ', `${counted(count, 'step')} `), ownerChips(node.owners))];
  return longList('ul.node-list', [...steps], item);
}

function tableSections({ schema_changes: changes, snapshots, current_snapshot: current }) {
  const count = (value) => (value === null ? '–' : number(value));
  return [
    changes.length > 0 && section('Schema changes', table('Schema changes', ['Time', 'Object', 'Change'], changes.map(({ at, file, change }) => [when(at), file, prose(change)]))),
    (current !== null || snapshots.length > 0) && section('Snapshots',
      current !== null && h('p', 'The table has the delivery of ', h('strong', current), '.'),
      snapshots.length > 0 && table('Snapshots', ['Time', 'Iceberg snapshot', 'Operation', 'Records added', 'In all'],
        snapshots.map((each) => [when(each.at), h('code', each.id), each.operation, count(each.added), count(each.total)]))),
  ];
}

function emptyNote({ name, is_audit: isAudit, trends }) {
  if (isAudit) return note('It has not run yet. ', command(`lakegate audit ${name.replace('audits.', '')}`));
  return note(trends.runs.length > 0 ? 'No run stands: each was retracted, dismissed or replaced.' : 'Nothing has been gated yet.');
}

function subjectView(name) {
  if (!name) return [h('div.title', h('h1', 'Datasets')), h('section', subjects.length > 0 ? subjectTable() : note('The config has none.'))];
  const subject = subjectsByName.get(name);
  if (!subject) return missingView(`This report has no dataset “${name}”.`);
  const { latest, profile, shards } = subject;
  const hasAnomaly = latest?.rules.some((rule) => rule.expected && !passes(rule));
  const node = nodeOf(subject);
  const downstream = stepsFrom(node ? [node] : [], readersOf);
  const waiting = waitingFindings(subject, 100);
  return [
    h('div.title', h('h1', subject.name), badge(subject.status), ownerChips([subject.owner].filter(Boolean)),
      node && h('a.button', { href: nodeRoute(node) }, 'Show in lineage')),
    subject.is_audit ? note('An audit of ', h('code', subject.dataset ?? subject.table)) : subject.table && note('Table ', h('code', subject.table)),
    waiting.length > 0 && h('ul.problem.findings', waiting.map((finding) => h('li', finding))),
    scoreTiles(latest),
    !latest && subject.problems.length === 0 && emptyNote(subject),
    latest && section('Latest run', h('div.card',
      h('div.title', h('h3', latest.file), badge(runStatus(latest))), runView(latest, { isAudit: subject.is_audit }))),
    hasAnomaly && note('If this is the new baseline: ', command(`lakegate accept ${subject.name}`)),
    unsettledSection('Held objects', subject.held, subject.held_objects, subject),
    subject.quarantine.reasons.length > 0 && section('Quarantine by reason', reasonList(subject)),
    unsettledSection('Quarantine by object', subject.quarantined, subject.quarantined_objects, subject),
    shards.length > 0 && section('Stream', shardTable(shards)),
    downstream.size > 0 && section('Downstream', h('div.card', nodeList(downstream))),
    subject.trends.runs.length > 0 && section('Over time', trendsView(subject.trends)),
    latest && distributions(latest),
    tableSections(subject),
    profile && section('Profile', note(`Of ${counted(profile.rows, 'record')} from the newest curated files.`), columnCards(profile)),
  ];
}
