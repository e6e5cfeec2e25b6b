// Plays one video by frames: the file itself if the browser can, else the server's segments, else a bare clock.

import { Clock } from "./clock.js";
import { feed } from "./segments.js";
import { route } from "./server.js";

const EPSILON = 1e-3; // of a frame, against rounding

/** Where to seek for the frame at `time`. At a frame's edge, either neighbour may show. */
export const middleOfFrame = (time, fps) => (Math.floor(time * fps + EPSILON) + 0.5) / fps;

/** Frees a <video> element's decoder and connection. */
export function release(element) {
  element.removeAttribute("src");
  element.load();
}

export class Playback {
  time = 0; // of the frame that is on the screen, or that a seek is heading for
  #media;
  #stopAt = Infinity;
  #seekTarget = 0;
  #isMeantToPlay = false;

  /**
   * It works until `signal` aborts. `on` has `frame(time)` for each frame that is shown, `state()` and `fault(error)`.
   * An `element` that has the video's file already stays where it is.
   */
  constructor(element, video, signal, on) {
    Object.assign(this, { video, signal, on });
    this.lastFrame = Math.max(Math.round(video.duration_s * video.fps) - 1, 0);
    const media = (this.#media = video.has_video ? element : new Clock(video.duration_s));
    const listen = (names, listener) =>
      names.split(" ").forEach((name) => media.addEventListener(name, listener, { signal }));
    listen("play pause waiting playing canplay seeking seeked emptied", () => on.state());
    listen("seeked", () => this.#show(this.#frameAt(media.currentTime) / video.fps));
    this.#followFrames();
    signal.addEventListener("abort", () => this.#release());
    if (!video.has_video) return;

    let isDirect = video.direct;
    const failed = () => {
      if (!isDirect) return this.#fail(new Error("This browser could not decode the video."));
      isDirect = false;
      this.#useSegments();
    };
    listen("error", failed);
    listen("loadedmetadata", () => media.videoWidth || failed()); // it knows only the codec of the sound
    if (media.hasAttribute("src")) this.time = this.#frameAt((this.#seekTarget = media.currentTime)) / video.fps;
    else if (isDirect) media.src = route("source", { video: video.name });
    else this.#useSegments();
  }

  get isPlaying() {
    return !this.#media.paused;
  }

  get isWaiting() {
    return this.#media.readyState < HTMLMediaElement.HAVE_CURRENT_DATA;
  }

  get frame() {
    return Math.min(Math.round(this.time * this.video.fps), this.lastFrame);
  }

  set speed(rate) {
    this.#media.defaultPlaybackRate = this.#media.playbackRate = rate;
  }

  /** It pauses by itself at `stopAt`, and goes on from there when it is played again. */
  play(stopAt = Infinity) {
    if (this.frame >= this.lastFrame && stopAt === Infinity) this.seekFrame(0);
    this.#stopAt = stopAt;
    this.#isMeantToPlay = true;
    this.#media.play().catch(() => {}); // where autoplay is refused, the button still says Play
  }

  pause() {
    this.#isMeantToPlay = false;
    this.#media.pause();
  }

  seek(time) {
    this.seekFrame(this.#frameAt(time));
  }

  seekFrame(frame) {
    this.time = Math.min(Math.max(frame, 0), this.lastFrame) / this.video.fps;
    this.#stopAt = Infinity;
    this.#seekTarget = middleOfFrame(this.time, this.video.fps);
    this.#media.currentTime = this.#seekTarget;
    this.on.state();
  }

  #frameAt(time) {
    return Math.min(Math.floor(time * this.video.fps + EPSILON), this.lastFrame);
  }

  // Boxes follow the frame that is on the screen and not the clock, or they would drift off at a low frame rate.
  #followFrames() {
    this.#media.requestVideoFrameCallback((_, { mediaTime }) => {
      if (this.signal.aborted) return;
      this.#followFrames();
      // After a seek, Firefox gives the time that was asked for and not the frame's own.
      const isSeekTarget = Math.abs(mediaTime - this.#seekTarget) * this.video.fps < 0.1;
      if (!this.#media.seeking) this.#show(isSeekTarget ? this.#frameAt(mediaTime) / this.video.fps : mediaTime);
    });
  }

  #show(time) {
    this.time = time;
    if (time >= this.#stopAt) this.pause();
    this.on.frame(time);
  }

  #useSegments() {
    const stopAt = this.#stopAt;
    feed(this.#media, this.video, this.signal).catch((error) => this.#fail(error));
    this.#media.currentTime = this.#seekTarget = middleOfFrame(this.time, this.video.fps);
    if (this.#isMeantToPlay) this.play(stopAt);
  }

  #fail(error) {
    if (this.signal.aborted) return;
    this.pause();
    this.on.fault(error);
  }

  #release() {
    this.#media.pause();
    if (this.video.has_video) release(this.#media);
  }
}
