// The frame of the page, and its routes.

function missingView(text) {
  return [h('div.title', h('h1', 'Not found')), h('p', text, ' ', h('a', { href: route() }, 'Go to the overview'))];
}

const VIEWS = new Map([['', overviewView], ['dataset', subjectView], ['lineage', lineageView], ['crawlers', crawlersView]]);
const TABS = page.kind === 'lake' ? [['', 'Overview'], ['lineage', 'Lineage'], page.crawlers.length > 0 && ['crawlers', 'Crawlers']].filter(Boolean) : [];

function currentRoute() {
  try {
    return location.hash.replace(/^#\/?/, '').split('/').map(decodeURIComponent);
  } catch {
    return [location.hash];
  }
}

const prefersDark = matchMedia('(prefers-color-scheme: dark)');

function setTheme(isDark) {
  document.documentElement.dataset.theme = isDark ? 'dark' : 'light';
  themeButton.textContent = isDark ? 'Light' : 'Dark';
  themeButton.setAttribute('aria-label', `Switch to the ${isDark ? 'light' : 'dark'} theme`);
  repaintCharts();
}

function switchTheme() {
  setTheme(document.documentElement.dataset.theme !== 'dark');
  setting('theme', document.documentElement.dataset.theme);
}

const followSystem = () => setTheme(setting('theme') ? setting('theme') === 'dark' : prefersDark.matches);

const main = h('main', { tabindex: -1 });
const tabs = TABS.map(([name, label]) => h('a', { href: route(name) }, label));
const themeButton = h('button', { type: 'button', click: switchTheme });
let shownView;

function show(event) {
  const [name, ...rest] = currentRoute();
  const view = { check: checkView, profile: profileView }[page.kind] ?? VIEWS.get(name) ?? (() => missingView('There is no such page.'));
  const wasInGraph = Boolean(document.activeElement?.closest('.viewport'));
  forgetCharts();
  keysInUse = new Map();
  main.replaceChildren();
  fill(main, {}, [(page.warnings ?? []).map(problem), view(...rest)]);
  tabs.forEach((tab, place) => tab.setAttribute('aria-current', TABS[place][0] === name ? 'page' : 'false'));
  document.title = `${main.querySelector('h1').textContent} · lakegate`;
  if (event) {
    ((wasInGraph && main.querySelector('.node[aria-current]')) || main).focus({ preventScroll: true });
  }
  if (recall('scroll') !== undefined || !wasInGraph || view !== shownView) scrollTo(0, recall('scroll') ?? 0);
  shownView = view;
}

function jumpToSearch(event) {
  if (event.key !== '/' || event.target.matches('input') || event.ctrlKey || event.metaKey || nodes.length === 0) return;
  event.preventDefault();
  if (shownView !== lineageView) {
    history.pushState(null, '', route('lineage'));
    show();
  }
  document.getElementById('search').focus();
}

const logo = svg('svg', { viewBox: '0 0 24 24', 'aria-hidden': 'true' }, svg('path', { d: 'M5 13V4h14v9M12 4v9M2 18.5q2.5-3 5 0t5 0t5 0t5 0' }));
document.body.append(
  h('button.skip', { type: 'button', click: () => main.focus() }, 'Skip to the content'),
  h('header', h('div', h('span.brand', logo, 'lakegate'), tabs.length > 0 && h('nav', tabs), asOf, themeButton)),
  main,
  h('footer.note', 'Written by lakegate at ', when(page.generated_at), page.has_values ? '. This page may hold values of records.' : '. Record values were left out.'),
);
followSystem();
prefersDark.addEventListener('change', followSystem);
history.scrollRestoration = 'manual';
addEventListener('scrollend', () => remember('scroll', scrollY));
addEventListener('hashchange', show);
addEventListener('keydown', jumpToSearch);
show();
