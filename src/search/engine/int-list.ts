/** A growable list of 32-bit integers, outside the garbage-collected heap. */
export class IntList {
  /** Only the first `length` values are valid. */
  values: Int32Array = new Int32Array(64);
  length = 0;

  push(value: number): void {
    if (this.length === this.values.length) this.#resize(Math.ceil(this.length * 1.5) + 64);
    this.values[this.length++] = value;
  }

  /** Frees the unused capacity. */
  shrink(): void {
    this.#resize(this.length);
  }

  #resize(capacity: number): void {
    this.values = new Int32Array((this.values.buffer as ArrayBuffer).transfer(capacity * Int32Array.BYTES_PER_ELEMENT));
  }
}
