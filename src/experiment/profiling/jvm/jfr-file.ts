// Reads Java Flight Recorder's binary format, version 2. `jfr print` would cost a JVM start for each recording, print
// every frame of every sample, and need a JDK on the host.
// A file is a series of chunks. Each has a header, a metadata event that describes all types, checkpoint events that
// hold constant pools, and the recorded events, whose fields refer to the pools.

const MAGIC = "FLR\0";
const FORMAT_VERSION = 2;
const HEADER = { version: 4, size: 8, metadata: 24, startNanos: 32, startTicks: 48, frequency: 56, end: 68 };
const CHECKPOINT_TYPE_ID = 1;
const STRING_ENCODING = { null: 0, empty: 1, constant: 2, utf8: 3, characters: 4, latin1: 5 };

/** A field that refers to a constant pool is resolved when it is accessed. */
export type JfrObject = Readonly<Record<string, unknown>>;

export interface JfrEvent {
  /** Milliseconds since the epoch. */
  readonly timeMs: number;
  readonly fields: JfrObject;
}

interface MetadataElement {
  readonly name: string;
  readonly attributes: Readonly<Record<string, string>>;
  readonly children: readonly MetadataElement[];
}

/** Returns the events of the type `typeName`, such as `jdk.ExecutionSample`. */
export function readJfrEvents(file: Buffer, typeName: string): JfrEvent[] {
  const chunks: JfrEvent[][] = [];
  for (let rest = file; rest.length > 0;) {
    const isValid =
      rest.length >= HEADER.end &&
      rest.toString("latin1", 0, MAGIC.length) === MAGIC &&
      rest.readUInt16BE(HEADER.version) === FORMAT_VERSION;
    const size = isValid ? Number(rest.readBigUInt64BE(HEADER.size)) : 0;
    if (size < HEADER.end || size > rest.length)
      throw new Error(`The JFR recording has no complete chunk at byte ${file.length - rest.length}.`);
    chunks.push(new ChunkReader(rest.subarray(0, size)).readEvents(typeName));
    rest = rest.subarray(size);
  }
  return chunks.flat();
}

class ChunkReader {
  private readonly chunk: Buffer;
  private offset = 0;
  /** The `class` elements of the metadata, by type ID. */
  private readonly types = new Map<number, MetadataElement>();
  /** Keyed by `TYPE_ID:KEY`. */
  private readonly constants = new Map<string, unknown>();

  constructor(chunk: Buffer) {
    this.chunk = chunk;
  }

  readEvents(typeName: string): JfrEvent[] {
    const readHeaderField = (offset: number): number => Number(this.chunk.readBigInt64BE(offset));
    this.offset = readHeaderField(HEADER.metadata);
    this.readMetadata();
    const startMs = readHeaderField(HEADER.startNanos) / 1e6;
    const startTicks = readHeaderField(HEADER.startTicks);
    const ticksPerMs = readHeaderField(HEADER.frequency) / 1000;
    const events: JfrEvent[] = [];
    for (let start = HEADER.end; start < this.chunk.length;) {
      this.offset = start;
      start += Math.max(1, this.readVarint());
      const typeId = this.readVarint();
      if (typeId === CHECKPOINT_TYPE_ID) this.readCheckpoint();
      else if (this.types.get(typeId)?.attributes.name === typeName) {
        const fields = this.readValue(typeId) as JfrObject;
        events.push({ timeMs: startMs + (Number(fields.startTime) - startTicks) / ticksPerMs, fields });
      }
    }
    return events;
  }

  private readMetadata(): void {
    // The event's size, type ID, start time, duration and metadata ID.
    this.readList(() => this.readVarint(), 5);
    const strings = this.readList(() => String(this.readString()));
    const readName = (): string => strings[this.readVarint()] ?? "";
    const readElement = (): MetadataElement => ({
      name: readName(),
      attributes: Object.fromEntries(this.readList(() => [readName(), readName()])),
      children: this.readList(readElement),
    });
    for (const type of readElement().children.flatMap(({ children }) => children))
      if (type.name === "class") this.types.set(Number(type.attributes.id), type);
  }

  private readCheckpoint(): void {
    // The start time, duration, offset of the previous checkpoint, and one byte of flags.
    this.readList(() => this.readVarint(), 3);
    this.readBytes(1);
    for (let poolCount = this.readVarint(); poolCount > 0; poolCount--) {
      const typeId = this.readVarint();
      this.readList(() => this.constants.set(`${typeId}:${this.readVarint()}`, this.readValue(typeId)));
    }
  }

  private readValue(typeId: number): unknown {
    const type = this.types.get(typeId);
    if (!type) throw new Error(`The JFR recording uses the undeclared type ${typeId}.`);
    switch (type.attributes.name) {
      case "boolean":
      case "byte":
        return this.readBytes(1).readInt8();
      case "float":
        return this.readBytes(4).readFloatBE();
      case "double":
        return this.readBytes(8).readDoubleBE();
      case "char":
      case "short":
      case "int":
      case "long":
        return this.readVarint();
      case "java.lang.String":
        return this.readString();
      default:
        return this.readObject(type);
    }
  }

  private readObject(type: MetadataElement): JfrObject {
    const object: Record<string, unknown> = {};
    for (const { name: elementName, attributes } of type.children) {
      if (elementName !== "field") continue;
      const { name = "", class: typeId, constantPool, dimension } = attributes;
      const readElement = (): unknown => (constantPool ? this.readVarint() : this.readValue(Number(typeId)));
      const value = dimension ? this.readList(readElement) : readElement();
      // A constant may be defined after its first use.
      const get = (): unknown => this.constants.get(`${typeId}:${value}`);
      if (constantPool && !dimension) Object.defineProperty(object, name, { get });
      else object[name] = value;
    }
    return object;
  }

  private readString(): string | undefined {
    const encoding = this.readBytes(1).readUInt8();
    if (encoding === STRING_ENCODING.null) return undefined;
    if (encoding === STRING_ENCODING.empty) return "";
    if (encoding === STRING_ENCODING.characters)
      return this.readList(() => String.fromCharCode(this.readVarint())).join("");
    const length = this.readVarint();
    // Only the fields of events that Java code defines use the string pool, and `length` is then its key.
    if (encoding === STRING_ENCODING.constant) return undefined;
    return this.readBytes(length).toString(encoding === STRING_ENCODING.latin1 ? "latin1" : "utf8");
  }

  private readList<T>(readElement: () => T, length = this.readVarint()): T[] {
    const elements: T[] = [];
    while (elements.length < length) elements.push(readElement());
    return elements;
  }

  private readBytes(length: number): Buffer {
    this.offset += length;
    return this.chunk.subarray(this.offset - length, this.offset);
  }

  /** Unsigned LEB128, except that a ninth byte has eight data bits. */
  private readVarint(): number {
    let value = 0;
    for (let shift = 0; shift < 56; shift += 7) {
      const byte = this.chunk.readUInt8(this.offset++);
      value += (byte & 0x7f) * 2 ** shift;
      if (byte < 0x80) return value;
    }
    return value + this.chunk.readUInt8(this.offset++) * 2 ** 56;
  }
}
