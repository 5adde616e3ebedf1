// A job's tasks over time, by node, on a canvas. Drawing costs at most a rectangle for each pixel of a lane.
import {h, bytes, count, duration, number, swatch} from './dom.js';
import {stageColor} from './stages.js';

// The columns of a task. The last is added here.
const STAGE = 0, INDEX = 1, WORKER = 2, START = 3, TOOK = 4, CAUSE = 5, OUTCOME = 6, SHUFFLED = 7, SPILLED = 8, KIND = 9;
const UNDERWAY = 0, ACCEPTED = 1;
const causes = ['', 'retry', 'backup', 'recomputed'], outcomes = ['running', 'done', 'failed', 'killed', 'lost with its executor'];
const colors = {straggler: '--straggler', retry: '--retry', backup: '--backup', recomputed: '--recomputed', failed: '--bad', killed: '--killed'};
const gutter = 150, axis = 22, pad = 5;

// A straggler takes three times the median of its stage, and at least a tenth of a second more.
function kindOf(task, median) {
  if (task[OUTCOME] > ACCEPTED && outcomes[task[OUTCOME]] !== 'killed') return 'failed';
  if (task[CAUSE]) return causes[task[CAUSE]];
  if (task[TOOK] > Math.max(3 * median, median + 1e5)) return 'straggler';
  return task[OUTCOME] > ACCEPTED ? 'killed' : '';
}

let shown; // the timeline on the canvas

export class Timeline {
  constructor(job) {
    Object.assign(this, {job, rev: 0, ended: [], running: [], groups: [], kinds: {}, zoom: null, drag: null});
  }

  add(run, limit) {
    if (run.program.rev <= this.rev) return;
    this.ended = this.ended.concat(run.tasks).slice(-limit);
    Object.assign(this, {rev: run.program.rev, running: run.running, stale: true});
  }

  // describe puts each node's tasks into as few lanes as they fit in.
  describe(job, workers) {
    Object.assign(this, {start: job.start_us, end: Math.max(job.until, job.start_us + 1), attempts: job.attempts});
    if (!this.stale) return this;
    const times = [];
    for (const task of this.ended) if (task[OUTCOME] === ACCEPTED) (times[task[STAGE]] ??= []).push(task[TOOK]);
    const medians = times.map(all => Float64Array.from(all).sort()[all.length >> 1]);
    const groups = new Map(workers.filter(w => !(w.lost_us < this.start)).map(w => [w.id, {...w, lanes: []}]));
    this.kinds = {};
    for (const task of this.ended.concat(this.running).sort((a, b) => a[START] - b[START])) {
      const kind = task[KIND] = kindOf(task, medians[task[STAGE]] ?? Infinity), lanes = groups.get(task[WORKER])?.lanes ?? [];
      this.kinds[kind] = (this.kinds[kind] ?? 0) + 1;
      const lane = lanes.find(l => l[l.length - 1][START] + l[l.length - 1][TOOK] <= task[START]);
      if (lane) lane.push(task);
      else lanes.push([task]);
    }
    return Object.assign(this, {groups: [...groups.values()], stale: false, painted: ''});
  }

  caption() {
    const some = this.ended.length < this.attempts ? `the last ${number(this.ended.length)} of ` : '';
    return `${some}${count(Math.max(this.attempts, this.ended.length), 'task')}${this.running.length ? `, ${this.running.length} running` : ''} · drag to zoom, click to reset`;
  }

  legend() {
    return h('div', 'legend end', Object.entries(colors).map(([kind, color]) => this.kinds[kind] &&
      h('span', {}, swatch(`var(${color})`), `${number(this.kinds[kind])} ${kind}`)));
  }

  x(time) { return gutter + (time - this.from) / (this.to - this.from) * (this.width - gutter); }
  time(x) { return this.from + Math.max(x - gutter, 0) / (this.width - gutter) * (this.to - this.from); }

  draw() {
    const canvas = document.querySelector('canvas');
    if (!canvas || !this.job) return;
    const style = getComputedStyle(canvas), palette = {}, color = name => palette[name] ??= style.getPropertyValue(name);
    const look = [this.width = canvas.clientWidth, [this.from, this.to] = this.zoom ?? [this.start, this.end], this.drag, color('--text')].join();
    if (look === this.painted && canvas === this.canvas && shown === this) return;
    shown = Object.assign(this, {painted: look, canvas});

    const lanes = this.groups.reduce((n, g) => n + Math.max(g.lanes.length, 1), 0);
    this.lane = Math.max(2, Math.min(22, Math.floor(420 / lanes)));
    let height = axis;
    for (const g of this.groups) height += g.height = Math.max(g.lanes.length * this.lane, 22) + 2 * pad, g.top = height - g.height;
    Object.assign(canvas, {width: this.width * devicePixelRatio, height: height * devicePixelRatio}).style.height = `${height}px`;
    const pen = canvas.getContext('2d');
    pen.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(pen, {font: `11px ${color('--mono')}`, textBaseline: 'middle'});
    const box = (fill, ...at) => { pen.fillStyle = color(fill); pen.fillRect(...at); };
    const label = (fill, ...what) => { pen.fillStyle = color(fill); pen.fillText(...what); };

    const rough = (this.to - this.from) * 90 / Math.max(this.width - gutter, 90), power = 10 ** Math.floor(Math.log10(rough));
    const step = power * [1, 2, 5, 10].find(n => n * power >= rough);
    const [unit, name] = step >= 1e5 || this.to - this.start >= 1e6 ? [1e6, 's'] : [1e3, 'ms'];
    for (let t = Math.ceil((this.from - this.start) / step) * step; this.start + t <= this.to; t += step) {
      const x = Math.round(this.x(this.start + t));
      box('--line', x, 4, 1, height);
      if (x < this.width - 44) label('--dim', `${+(t / unit).toFixed(6)} ${name}`, x + 4, 10);
    }
    for (const g of this.groups) {
      const lost = g.lost_us <= this.to, middle = g.top + g.height / 2;
      box('--line', 0, g.top, this.width, 1);
      label(lost ? '--bad' : '--text', g.address || 'this process', 0, middle, gutter - 8);
      if (lost) {
        const x = Math.max(this.x(g.lost_us), gutter);
        box('--sunk', x, g.top + 1, this.width, g.height - 1);
        box('--bad', x, g.top, 2, g.height);
        label('--bad', 'node lost', x + 8, middle);
      }
      g.lanes.forEach((lane, i) => this.drawLane(lane, g.top + pad + i * this.lane, pen, box));
    }
    if (this.drag) {
      pen.globalAlpha = 0.2;
      box('--ember', this.drag[0], 0, this.drag[1] - this.drag[0], height);
    }
    canvas.dataset.tasks = this.ended.length;
  }

  // What is out of the ordinary is drawn last, and wide enough to be seen.
  drawLane(lane, y, pen, box) {
    for (const marked of [false, true]) {
      let reached = -1;
      for (const task of lane) {
        if (!!task[KIND] !== marked || task[START] > this.to || task[START] + task[TOOK] < this.from) continue;
        const left = Math.max(Math.floor(this.x(task[START])), gutter), right = Math.min(Math.floor(this.x(task[START] + task[TOOK])), this.width);
        if (right <= reached) continue;
        reached = right;
        pen.globalAlpha = task[OUTCOME] === UNDERWAY ? 0.55 : 1;
        const width = Math.max(right - left - (right - left > 3), marked ? 3 : 1);
        box(colors[task[KIND]] ?? stageColor(task[STAGE]), Math.min(left, this.width - width), y, width, this.lane - (this.lane > 3) - (this.lane > 12));
      }
    }
    pen.globalAlpha = 1;
  }

  // at describes the task at a point, or the nearest marked one within two pixels.
  at(x, y) {
    const g = this.groups.find(g => y >= g.top && y < g.top + g.height), from = this.time(x - 3), to = this.time(x + 1);
    const near = x >= gutter && g?.lanes[Math.floor((y - g.top - pad) / this.lane)]?.filter(t => t[START] <= to && t[START] + t[TOOK] >= from) || [];
    const task = near.find(t => t[KIND]) ?? near.at(-1);
    return task && [
      `Stage ${task[STAGE] + 1}, task ${task[INDEX]}: ${[...new Set([outcomes[task[OUTCOME]], causes[task[CAUSE]], task[KIND]])].filter(Boolean).join(', ')}`,
      `${duration(task[TOOK])}, from ${duration(task[START] - this.start)}`,
      task[SHUFFLED] && `shuffled ${bytes(task[SHUFFLED])}`, task[SPILLED] && `spilled ${bytes(task[SPILLED])}`,
    ].filter(Boolean).join('\n');
  }
}

const tip = document.getElementById('tip');

addEventListener('pointerdown', e => {
  if (e.target !== shown?.canvas || e.button) return;
  e.target.setPointerCapture(e.pointerId);
  shown.drag = [e.offsetX, e.offsetX];
});

addEventListener('pointermove', e => {
  const over = e.target === shown?.canvas, text = over && !shown.drag && shown.at(e.offsetX, e.offsetY);
  if (over && shown.drag) {
    shown.drag[1] = e.offsetX;
    shown.draw();
  }
  if ((tip.hidden = !text)) return;
  tip.textContent = text;
  Object.assign(tip.style, {left: `${Math.min(e.clientX + 12, innerWidth - tip.offsetWidth - 20)}px`, top: `${e.clientY + 14}px`});
});

addEventListener('pointerup', () => {
  if (!shown?.drag) return;
  const [a, b] = shown.drag.sort((a, b) => a - b);
  shown.zoom = b - a > 4 ? [shown.time(a), Math.max(shown.time(b), shown.time(a) + 10)] : null;
  shown.drag = null;
  shown.draw();
});
