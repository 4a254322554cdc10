import { setTimeout as sleep } from "node:timers/promises";
import pRetry from "p-retry";
import * as z from "zod";
import { UserError } from "../util/errors.ts";
import type { Aws } from "./aws.ts";
import { hasErrorCode, ignoreErrorCodes } from "./codes.ts";
import { PREFIXES } from "./names.ts";
import type { Stack } from "./stack.ts";

const KEY = `${PREFIXES.queue}tickets.json`;
const POLL_MS = 5000;
/** The lease of a waiting ticket. A killed process blocks the queue for at most this long. */
const WAITING_LEASE_MS = 120_000;

const ticketSchema = z.object({
  run: z.string(),
  start: z.string(),
  nodes: z.int(),
  admitted: z.boolean(),
  /** Epoch milliseconds. Once admitted, this is the nodes' deadline. */
  expires: z.number(),
});
export type Ticket = z.infer<typeof ticketSchema>;
type Claim = Pick<Ticket, "run" | "start" | "nodes">;

interface QueueOptions {
  /** The maximum lifetime of the nodes, counted from admission. */
  readonly minutes: number;
  /** The maximum wait, in seconds. */
  readonly timeout: number;
  readonly signal?: AbortSignal;
  onStep(text: string): void;
}

/**
 * Waits in a FIFO queue until the nodes fit under the stack's `maxNodes`. Returns their deadline.
 * Counting instances would be a race: concurrent starts see the same count, and EC2 is eventually consistent.
 */
export async function waitForCapacity(
  aws: Aws,
  stack: Stack,
  claim: Claim,
  options: QueueOptions,
): Promise<Date> {
  try {
    return await waitInQueue(aws, stack, claim, options);
  } catch (error) {
    // Remove only this start's ticket, since another start may use the run name. If this fails, the ticket expires.
    await leaveQueue(aws, stack, ({ start }) => start === claim.start).catch(() => {});
    throw error;
  }
}

async function waitInQueue(aws: Aws, stack: Stack, claim: Claim, options: QueueOptions): Promise<Date> {
  const waitDeadline = Date.now() + options.timeout * 1000;
  let announced = 0;
  for (;;) {
    let ahead = 0;
    const tickets = await updateTickets(aws, stack, (queue) => {
      const found = queue.findIndex((ticket) => ticket.run === claim.run);
      if (found >= 0 && queue[found]?.start !== claim.start) return queue;
      const index = found >= 0 ? found : queue.length;
      ahead = queue.slice(0, index).reduce((nodes, ticket) => nodes + ticket.nodes, 0);
      const admitted = ahead + claim.nodes <= stack.maxNodes;
      const expires = Date.now() + (admitted ? options.minutes * 60_000 : WAITING_LEASE_MS);
      return queue.toSpliced(index, 1, { ...claim, admitted, expires });
    });
    const ownTicket = tickets.find((ticket) => ticket.start === claim.start);
    if (!ownTicket)
      throw new UserError(`The run ${claim.run} is live already. Stop it first, or use another name.`);
    if (ownTicket.admitted) return new Date(ownTicket.expires);
    const state = `${ahead} nodes are live or ahead in the queue, and the stack allows ${stack.maxNodes}`;
    if (Date.now() >= waitDeadline) {
      throw new UserError(
        `Timed out waiting for capacity for ${claim.nodes} nodes: ${state}. See \`noisegate ec2 list\`, or raise ec2.queueTimeout.`,
      );
    }
    if (ahead !== announced) options.onStep(`Waiting for capacity: ${state}`);
    announced = ahead;
    await sleep(POLL_MS, undefined, { signal: options.signal });
  }
}

export async function leaveQueue(
  aws: Aws,
  stack: Stack,
  leaving: (ticket: Ticket) => boolean,
): Promise<void> {
  await updateTickets(aws, stack, (queue) => queue.filter((ticket) => !leaving(ticket)));
}

export async function readTickets({ s3 }: Aws, stack: Stack): Promise<{ queue: Ticket[]; etag?: string }> {
  const object = await s3.getObject({ Bucket: stack.bucket, Key: KEY }).catch(ignoreErrorCodes("NoSuchKey"));
  const tickets = parseTickets((await object?.Body?.transformToString()) ?? "[]", stack);
  return { queue: tickets.filter((ticket) => ticket.expires > Date.now()), etag: object?.ETag };
}

function parseTickets(text: string, { bucket }: Stack): Ticket[] {
  try {
    return z.array(ticketSchema).parse(JSON.parse(text));
  } catch {
    throw new UserError(
      `The queue in s3://${bucket}/${KEY} is corrupt. Delete it, and the next start creates a new one.`,
    );
  }
}

/** A compare-and-swap with S3 conditional writes. `change` is called again after each conflict. */
function updateTickets(aws: Aws, stack: Stack, change: (queue: Ticket[]) => Ticket[]): Promise<Ticket[]> {
  return pRetry(
    async () => {
      const { queue, etag } = await readTickets(aws, stack);
      const changed = change(queue);
      await aws.s3.putObject({
        Bucket: stack.bucket,
        Key: KEY,
        Body: JSON.stringify(changed),
        ...(etag ? { IfMatch: etag } : { IfNoneMatch: "*" }),
      });
      return changed;
    },
    {
      retries: 30,
      minTimeout: 100,
      maxTimeout: 2000,
      randomize: true,
      shouldRetry: ({ error }) =>
        hasErrorCode(error, "PreconditionFailed", "ConditionalRequestConflict", "NoSuchKey"),
    },
  );
}
