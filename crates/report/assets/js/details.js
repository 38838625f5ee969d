// All that is known of one node and its edges.

function columnTable(columns) {
  const how = (column) => (column.how?.length ? column.how.join(', ').toLowerCase() : column.direct ? 'direct' : 'indirect');
  return table('Columns', ['From', 'To', 'How'], columns.map((column) => [h('code', column.source), column.destination ? h('code', column.destination) : 'every column', how(column)]));
}

function edgeDetails(edge) {
  const { job, run, rows, columns } = edge;
  const isOlder = job.state !== run.state;
  return [
    hasFailed(edge) && h('p.problem', 'The latest run of this job failed', job.last_run_at && [', at ', when(job.last_run_at)], isOlder ? '. Below is an earlier run.' : '.'),
    facts([
      ['Job', job.name],
      ['Namespace', job.namespace],
      ['Owner', ownerChips(job.owners)],
      ['DAG', run.dag],
      ['Task', run.task],
      ['DAG run', run.dag_run],
      ['Run', run.id && h('code', run.id)],
      ['State', hasFailed(edge) && isOlder ? `${job.state.toLowerCase()}, after a run that was ${run.state?.toLowerCase() ?? 'only declared'}` : run.state?.toLowerCase()],
      ['Started', run.started_at && when(run.started_at)],
      ['Ended', run.ended_at && when(run.ended_at)],
      ['Duration', Number.isFinite(run.duration_ms) && duration(run.duration_ms)],
      ['Records', Number.isFinite(rows) && number(rows)],
    ]),
    run.query && [h('span.label', 'Query'), h('pre', { tabindex: 0 }, run.query)],
    run.plan && disclosure('Plan', () => h('pre', { tabindex: 0 }, run.plan)),
    columns?.length > 0 && columnTable(columns),
  ];
}

function edgeList(title, edges, end, isOpen) {
  const item = (edge) => disclosure([h('strong', edge[end].label), h('span.note', ` by ${edge.job.name} `), hasFailed(edge) && badge('failed')],
    () => [edgeDetails(edge), h('a', { href: nodeRoute(edge[end]) }, `Go to ${edge[end].label}`)], isOpen(edge));
  return edges.length > 0 && [h('h3', title), longList('ul.edges', edges.toSorted((a, b) => isOpen(b) - isOpen(a)), item)];
}

function nodeDetails(node, source) {
  const [downstream, upstream] = [readersOf, sourcesOf].map((next) => stepsFrom([node], next));
  const judges = node.subjects ?? [subjectsByName.get(node.gate)].filter(Boolean);
  const causes = node.status === 'at_risk' ? reach([node], sourcesOf).filter((other) => other.kind !== 'landing' && isFailing(other.status)) : [];
  const spaced = (links) => links.map((link, place) => [place > 0 && ', ', link]);
  const names = [node, ...(node.aliases ?? [])].map(({ namespace, name }) => h('div', h('code', `${namespace} ${name}`)));
  return h('div.node-details',
    h('section.card', { 'aria-label': 'Selected dataset' },
      h('div.title', h('h2', node.label), badge(node.status), node.dropped && h('span.note', 'dropped')),
      facts([
        ['Owner', node.owners.length ? ownerChips(node.owners) : 'Not known'],
        ['Kind', node.kind],
        ['Quality', spaced(judges.map(subjectLink))],
        ['At risk from', spaced(causes.slice(0, 10).map((cause) => h('a', { href: nodeRoute(cause) }, cause.label)))],
        ['Failed checks', node.failed_assertions?.join(', ')],
        ['Warnings', node.kind !== 'landing' && node.warned_assertions.join(', ')],
        ['Address', node.url && outsideLink(node.url)],
        ['Affects', manyOwners(ownersBelow(node))],
        ['Read by jobs', node.readingJobs.map((job) => job.name).join(', ')],
        ['Names', names],
        ['Columns', node.columns?.join(', ')],
      ]),
      h('h3', downstream.size ? `${number(downstream.size)} downstream, with ${counted(ownersBelow(node).length, 'owner')}` : 'Nothing is known to be downstream'),
      h('div.downstream', nodeList(downstream)),
      h('h3', upstream.size ? `${number(upstream.size)} upstream` : 'Nothing is known to be upstream'),
      h('div.upstream', nodeList(upstream))),
    node.inputs.length + node.outputs.length > 0 && h('section.card', { 'aria-label': 'Edges' },
      edgeList('Made from', node.inputs, 'source', (edge) => (source ? edge.source === source : node.inputs.length === 1)),
      edgeList('Feeds', node.outputs, 'destination', () => false)));
}
