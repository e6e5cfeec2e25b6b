// Stands in for a <video> element where there are tracks but no pictures.

export class Clock extends EventTarget {
  paused = true;
  playbackRate = 1;
  #time = 0;
  #lastTick = 0;
  #request = 0;
  #onFrame = null;

  constructor(duration) {
    super();
    this.duration = duration;
  }

  get currentTime() {
    return this.#time;
  }

  set currentTime(time) {
    this.#time = time;
    this.dispatchEvent(new Event("seeked"));
  }

  async play() {
    if (!this.paused) return;
    this.paused = false;
    this.#lastTick = performance.now();
    this.#request = requestAnimationFrame(this.#tick);
    this.dispatchEvent(new Event("play"));
  }

  pause() {
    if (this.paused) return;
    this.paused = true;
    cancelAnimationFrame(this.#request);
    this.dispatchEvent(new Event("pause"));
  }

  requestVideoFrameCallback(callback) {
    this.#onFrame = callback;
  }

  #tick = (now) => {
    this.#request = requestAnimationFrame(this.#tick);
    this.#time = Math.min(this.#time + (Math.max(now - this.#lastTick, 0) / 1000) * this.playbackRate, this.duration);
    this.#lastTick = now;
    this.#onFrame?.(now, { mediaTime: this.#time });
    if (this.#time >= this.duration) this.pause();
  };
}
