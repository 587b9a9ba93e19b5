// Virtualizes `Date` and timeouts of at least 1 s. Shorter timeouts stay real because Pi depends on them.
const MIN_VIRTUAL_DELAY_MS = 1000;

interface Timer {
  dueTime: number;
  fire(): void;
  ref(): Timer;
  unref(): Timer;
}

export class VirtualClock {
  now = Date.now();
  readonly #timers = new Set<Timer>();
  readonly #real = { Date, setTimeout, clearTimeout };

  constructor() {
    const real = this.#real;
    const now = (): number => this.now;
    Object.assign(globalThis, {
      Date: new Proxy(real.Date, {
        construct: (target, args) => Reflect.construct(target, args.length ? args : [now()]),
        get: (target, key) => (key === "now" ? now : Reflect.get(target, key)),
      }),
      setTimeout: (callback: (...args: unknown[]) => void, ms = 0, ...args: unknown[]) => {
        if (ms < MIN_VIRTUAL_DELAY_MS) return real.setTimeout(callback, ms, ...args);
        const timer: Timer = {
          dueTime: now() + ms,
          fire: () => callback(...args),
          ref: () => timer,
          unref: () => timer,
        };
        this.#timers.add(timer);
        return timer;
      },
      clearTimeout: (timer: Timer & NodeJS.Timeout) => {
        if (!this.#timers.delete(timer)) real.clearTimeout(timer);
      },
    });
  }

  /** Advances the clock by `ms`, firing due timers in order and awaiting `settle` after each. */
  async advanceTime(ms: number, settle: () => Promise<unknown> = () => new Promise(setImmediate)): Promise<void> {
    const endTime = this.now + Math.max(0, ms);
    for (
      let dueTimer;
      (dueTimer = [...this.#timers]
        .filter(({ dueTime }) => dueTime <= endTime)
        .sort((a, b) => a.dueTime - b.dueTime)[0]);
    ) {
      this.#timers.delete(dueTimer);
      this.now = Math.max(this.now, dueTimer.dueTime);
      dueTimer.fire();
      await settle();
    }
    this.now = Math.max(this.now, endTime);
  }

  restore(): void {
    Object.assign(globalThis, this.#real);
  }
}
