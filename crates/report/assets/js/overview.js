// The first page: what needs attention, then every dataset.

const needsAttention = (subject) => isFailing(subject.status) || subject.status === 'pending' || subject.quarantined.some(isWhollyQuarantined);

function failureText(run) {
  const failing = run.rules.filter((rule) => !passes(rule) && rule.action !== 'warn');
  const causes = failing.slice(0, 2).map((rule) => [h('code', ruleTitle(rule)), rule.message && [': ', prose(rule.message)]]);
  if (failing.length > 2) causes.push(`${number(failing.length - 2)} more`);
  if (run.rows.malformed > 0) causes.push(counted(run.rows.malformed, 'malformed record'));
  if (run.over_budget) causes.push('more bad records than the budget allows');
  return [h('strong', run.file), ' failed: ', causes.map((cause, place) => [place > 0 && '; ', cause])];
}

function findings(subject) {
  const { latest, held, held_objects: heldObjects } = subject;
  const shown = held.slice(0, 2);
  return h('ul.findings', [
    ...waitingFindings(subject, 2),
    ...shown.map((run) => [h('strong', run.file), ' is held: ', prose(run.hold.reason), h('p.note', advice(run.way_out))]),
    heldObjects > shown.length && `${number(heldObjects - shown.length)} more held`,
    latest?.has_failed && !latest.hold && failureText(latest),
    ...subject.quarantined.filter(isWhollyQuarantined).slice(0, 2).map((run) => ['All of ', h('strong', run.file), ' is in quarantine']),
    subject.quarantined_objects > 0 && quarantineText(subject),
  ].filter(Boolean).map((finding) => h('li', finding)));
}

function downstreamSummary(node) {
  if (!page.lineage) return note('Who is downstream is not known.');
  const downstream = downstreamOf(node);
  const owners = node ? ownersBelow(node) : [];
  if (downstream.length === 0) return owners.length ? note('Read by jobs of ', ownerChips(owners)) : note('Nothing is known to be downstream.');
  // A dashboard says more to most readers than the tables on the way to it.
  const shown = downstream.toSorted((a, b) => (b.kind === 'consumer') - (a.kind === 'consumer')).slice(0, 4);
  return [h('span.label', `${number(downstream.length)} downstream`),
    h('ul.plain-list', shown.map((other) => h('li.line', h('a', { href: nodeRoute(other) }, other.label), h('span', ownerChips(other.owners))))),
    downstream.length > shown.length && h('a.note', { href: nodeRoute(node) }, `All, with ${counted(owners.length, 'owner')}`)];
}

function attentionCard({ status, link, owners, body, node }) {
  return h(`article.card.attention.${STATUSES[status].tone}`,
    h('div', h('div.title', h('h3', link), badge(status), ownerChips(owners)), body), h('div.impact', downstreamSummary(node)));
}

const subjectCard = (subject) => attentionCard({
  status: subject.status,
  link: subjectLink(subject),
  owners: [subject.owner].filter(Boolean),
  body: findings(subject),
  node: nodeOf(subject),
});

function attentionItems() {
  const ofOutsider = (node) => () => attentionCard({
    status: 'failed',
    link: h('a.name', { href: nodeRoute(node) }, node.label),
    owners: node.owners,
    body: h('p', `Its own checks failed: ${node.failed_assertions.join(', ')}`),
    node,
  });
  const outsiders = nodes.filter((node) => !node.gate && outsideStatus(node) === 'failed');
  return [...subjects.filter(needsAttention).map((subject) => () => subjectCard(subject)), ...outsiders.map(ofOutsider)];
}

function subjectTable() {
  const dimensions = DIMENSIONS.filter((name) => subjects.some((subject) => score(subject.latest, name)));
  const row = (subject) => [
    [subjectLink(subject), subject.owner && h('div.note', subject.owner)],
    badge(subject.status),
    scoreCell(score(subject.latest)),
    ...dimensions.map((name) => scoreCell(score(subject.latest, name))),
    runStrip(subject.trends.runs),
    subject.latest ? h('span.note', when(subject.latest.started_at)) : '–',
  ];
  return table('Datasets', ['Name', 'State', 'Score', ...dimensions.map(sentence), 'Recent runs', 'Latest run'], subjects.map(row));
}

function overviewTiles() {
  const datasets = subjects.filter((subject) => !subject.is_audit);
  const [read, curated] = ['read', 'curated'].map((fate) => sum(datasets, (subject) => subject.rows[fate]));
  const atRisk = nodes.filter((node) => node.status === 'at_risk');
  return h('div.tiles',
    tile('Records curated', read ? percent(curated / read) : '–', `of ${counted(read, 'record')}, after all replays`),
    tile('Pending objects', number(sum(datasets, (subject) => subject.pending_objects)), 'yet to be gated'),
    tile('Held objects', number(sum(datasets, (subject) => subject.held_objects)), 'until someone decides'),
    tile('In quarantine', number(sum(datasets, (subject) => subject.quarantined_records)), `from ${counted(sum(datasets, (subject) => subject.quarantined_objects), 'object')}`),
    tile('At risk downstream', page.lineage ? number(atRisk.length) : '–', `with ${counted(ownersOf(atRisk).length, 'owner')}`));
}

function overviewView() {
  const items = attentionItems();
  const warned = subjects.filter((subject) => !needsAttention(subject) && subject.quarantined_objects > 0);
  const calm = subjects.some((subject) => subject.latest) ? 'Nothing needs attention' : 'Nothing has been gated yet';
  return [
    h('div.title', h('h1', items.length ? `${counted(items.length, 'dataset')} ${items.length === 1 ? 'needs' : 'need'} attention` : calm)),
    note(page.title),
    page.lineage_problem && problem(`cannot read the lineage: ${page.lineage_problem}`),
    overviewTiles(),
    items.length > 0 && section('Needs attention', longList('ul.cards', items, (draw) => draw())),
    warned.length > 0 && section('In quarantine', longList('ul.cards', warned, subjectCard)),
    subjects.length === 0 && note('The config has no dataset. ', command('lakegate init FILE'), ' drafts one.'),
    subjects.length > 0 && section(subjects.some((subject) => subject.is_audit) ? 'Datasets and audits' : 'Datasets', subjectTable()),
  ];
}
