// The list of programs, and one program with one of its jobs.
import {h, advice, badge, bar, bytes, card, count, dim, duration, empty, figures, flagged, number, site, sum, table} from './dom.js';
import {stageGraph} from './stages.js';
import {Timeline} from './timeline.js';

const maxJobs = 1000, maxEvents = 800, maxTasks = 2e6;

export function programsView() {
  const row = p => [
    h('a', {href: `#/programs/${encodeURIComponent(p.id)}`}, h('b', {}, p.name), ' ', h('span', 'dim mono', p.id)), badge(p.state),
    p.state === 'running' && (p.current ? [h('div', 'mono clip', p.current), bar(p.progress, p.state)] : dim('between jobs')),
    new Date(p.started).toLocaleString(), duration(p.now_us), number(p.job_count), number(p.attempts),
    flagged(p.failed, 'bad'), bytes(p.shuffle_bytes), flagged(p.advice_count, 'warn'),
  ];
  return {
    tab: 'Programs', json: 'api/programs',
    async load(get) {
      const {programs} = await get(this.json);
      if (!programs.length) return empty('No programs yet', 'Each one shows up here as it starts, and stays once it has ended.', 'brasa run --cluster ADDR ./yourprogram');
      const running = programs.filter(p => p.state === 'running'), ended = programs.filter(p => p.state !== 'running');
      return card('programs', 'Programs', dim(`${running.length} running, ${ended.length} ended`),
        table(['Program', 'State', 'Now', 'Started', '>Time', '>Jobs', '>Tasks', '>Failed', '>Shuffled', '>Advice'], [...running, ...ended].map(row)));
    },
  };
}

// With no job chosen, the view follows the oldest that runs, or else shows the last.
export function programView(id, chosen) {
  const path = `api/programs/${id}`, jobs = new Map();
  let run, events = [], rev = 0, timeline = new Timeline(0);
  return {
    tab: 'Programs', json: path,
    async load(get) {
      const next = await get(`${path}?since=${rev}`);
      if (next.program.rev >= rev) {
        for (const job of next.jobs) jobs.set(job.id, job);
        for (const old of jobs.values()) if (jobs.size > maxJobs && old.state !== 'running' && old.id !== chosen) jobs.delete(old.id);
        events = events.concat(next.events.filter(e => e.rev > rev));
        events = events.filter((e, i) => e.kind === 'advice' || i >= events.length - maxEvents);
        run = next, rev = next.program.rev;
      }
      const all = [...jobs.values()];
      for (const job of all) {
        job.shown = job.state === 'running' && run.program.state !== 'running' ? (run.program.state === 'lost' ? 'lost' : 'cancelled') : job.state;
        job.until = job.end_us ?? run.program.now_us;
      }
      const job = chosen ? jobs.get(chosen) : all.find(j => j.shown === 'running') ?? all.at(-1);
      if (job) {
        const line = timeline.job === job.id ? timeline : new Timeline(job.id);
        this.json = `${path}?job=${job.id}`;
        if (line.rev < job.rev || job.state === 'running') line.add(await get(`${this.json}&since=${line.rev}`), maxTasks);
        timeline = line.describe(job, run.workers ?? []);
      }
      return program(run, all, job, events, timeline);
    },
    drawn: () => timeline.draw(),
  };
}

function program(run, jobs, job, events, timeline) {
  const p = run.program, workers = (run.workers ?? []).filter(w => !w.lost_us);
  return [
    h('div', 'row', h('h1', 'clip', p.name), h('span', {id: 'state'}, badge(p.state)), h('span', 'dim mono', p.id),
      h('span', 'dim end', `${count(sum(workers, w => w.slots), 'slot')} ${workers[0]?.address === '' ? 'in process' : `on ${count(workers.length, 'node')}`}`,
        ` · started ${new Date(p.started).toLocaleString()}`)),
    figures({
      Time: duration(p.now_us), Jobs: number(p.job_count), Tasks: number(p.attempts), 'Task time': duration(p.busy_us),
      Shuffled: bytes(p.shuffle_bytes), Spilled: bytes(p.spill_bytes), Failed: number(p.failed), Backups: number(p.backups), Recomputed: number(p.recomputed),
    }),
    h('div', {class: 'stack', style: {gap: '6px', display: p.state === 'lost' || p.advice_count ? '' : 'none'}},
      p.state === 'lost' && h('div', 'callout bad', h('b', {}, 'The driver has fallen silent. '), 'It was killed or cut off. This is the last that it told.'),
      events.filter(e => e.kind === 'advice').map(advice)),
    h('div', 'split', jobList(p, jobs, job), h('div', 'stack',
      job ? jobDetail(job, timeline) : empty(jobs.length ? 'That job is no longer kept' : 'No jobs yet', 'A job starts when the program calls an action, such as Count or Collect.'),
      h('div', 'halves', caches(run.caches ?? []), counters(run.counters ?? {})),
      log('errors', 'Errors and notices', events.filter(e => e.kind === 'error' || e.kind === 'notice').reverse()),
      log('output', 'Executor output', events.filter(e => e.kind === 'output').reverse()))),
  ];
}

function jobList(p, jobs, shown) {
  const item = job => {
    const stages = job.stages.filter(s => !s.reused);
    return h('a', {class: job === shown ? 'on' : '', href: `#/programs/${encodeURIComponent(p.id)}/${job.id}`},
      h('div', 'row', dim(job.id), h('b', 'clip', job.name), h('span', 'end dim', duration(job.until - job.start_us))),
      h('div', 'dim mono clip', site(job)),
      bar(job.shown === 'running' ? sum(stages, s => s.done) / sum(stages, s => s.tasks) : 1, job.shown));
  };
  return h('section', 'jobs', h('div', 'row', h('h2', {}, 'Jobs'), jobs.length < p.job_count && dim(`the last ${number(jobs.length)}`)),
    h('div', 'scroll', jobs.toReversed().map(item)));
}

const failure = e => [h('pre', {}, e.text), e.stack && h('pre', 'dim', e.stack)];

const jobDetail = (job, timeline) => [
  card('job', `Job ${job.id}: ${job.name}`, [h('span', {class: 'dim mono', title: job.file}, site(job)), badge(job.shown)],
    job.error && h('div', {class: 'callout bad', style: {marginBottom: '10px'}}, h('b', {}, 'The job failed'), failure(job.error)),
    stageGraph(job)),
  card('timeline', 'Timeline', [dim(timeline.caption()), timeline.legend()], h('div', 'scroll', h('canvas', {role: 'img', 'aria-label': 'Tasks over time, by node'}))),
];

const caches = all => card('caches', 'Caches', '', table(['Dataset', '>Partitions', '>Size', ''], all.map(c => [
  [c.name, ' ', h('span', {class: 'dim mono', title: c.note ?? ''}, site(c))], `${number(c.stored)} of ${number(c.partitions)}`, bytes(c.bytes), badge(c.freed ? 'freed' : 'held'),
]), 'Nothing is cached.'));

const counters = all => card('counters', 'Counters', '',
  table(['Name', '>Value'], Object.entries(all).map(([name, value]) => [name, value.toLocaleString('en-US')]), 'Nothing was counted.'));

const log = (id, title, events) => events.length > 0 && card(id, title, dim('the newest first'), h('div', 'scroll', events.map(e => h('div', 'event',
  h('div', 'row', e.kind !== 'output' && badge(e.kind), e.title && h('b', {}, e.title), e.job && dim(`job ${e.job}`), e.node && h('span', 'dim mono', e.node),
    h('span', 'dim end', `at ${duration(e.at_us)}`)),
  failure(e)))));
