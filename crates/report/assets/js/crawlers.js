// The window of each crawler.

function crawlerCard(crawler) {
  return h('article.card',
    h('div.title', h('h2', crawler.name)),
    h('div.window', h('span.excluded', 'Excluded'), h('span.visible', `Crawled from ${crawler.visible_from} ${crawler.timezone}`)),
    facts([['Keeps', crawler.keep], ['Layout', h('code', crawler.layout)], ['Path', crawler.path]]),
    h('span.label', counted(crawler.exclusions.length, 'exclude pattern')),
    h('pre', crawler.exclusions.join('\n')));
}

function crawlersView() {
  return [
    h('div.title', h('h1', 'Crawler windows')),
    note('From the config and the clock alone. ', h('code', 'lakegate crawler plan'), ' compares them with Glue, where a folder stays visible until a crawl has covered it.'),
    h('div.cards.spaced', page.crawlers.map(crawlerCard)),
  ];
}
