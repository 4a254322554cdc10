import * as z from "zod";
import { UserError } from "../../util/errors.ts";
import { readDocuments } from "../documents.ts";
import { createTruncationError } from "../lines.ts";
import { attachParameters } from "../parameters.ts";
import type { Reader, Reading } from "../reader.ts";
import { createPrimaryReadings, createSecondaryReadings, createSuccessRate } from "../readings.ts";

const totalSchema = z
  .object({
    bits_per_second: z.number(),
    retransmits: z.number().optional(),
    jitter_ms: z.number().optional(),
    packets: z.number().optional(),
    lost_packets: z.number().default(0),
  })
  .optional();

const reportSchema = z.object({
  error: z.string().optional(),
  start: z.object({
    test_start: z
      .object({ protocol: z.string(), num_streams: z.number(), reverse: z.number().optional() })
      .optional(),
  }),
  end: z.object({
    sum: totalSchema,
    sum_sent: totalSchema,
    sum_received: totalSchema,
    sum_received_bidir_reverse: totalSchema,
  }),
});

const SIGNATURE = /"version"\s*:\s*"iperf /;

function readReport({ error, start, end }: z.infer<typeof reportSchema>): Reading[] {
  if (error) throw new UserError(`the run failed: ${error}`);
  // Only UDP has `sum`. In old versions it is the only total, and counts the data sent.
  const { sum: udp, sum_received: received } = end;
  const total = received ?? udp;
  if (!total) throw createTruncationError("its totals");
  if (total.bits_per_second === 0) throw new UserError("no data arrived, so the run measured nothing.");
  const { protocol, num_streams: streams, reverse } = start.test_start ?? {};
  return attachParameters({ protocol, streams, reverse }, [
    ...createPrimaryReadings("throughput", total.bits_per_second, "bit/s"),
    ...createPrimaryReadings("reverse throughput", end.sum_received_bidir_reverse?.bits_per_second, "bit/s"),
    ...createSecondaryReadings("retransmits", end.sum_sent?.retransmits, "retransmits"),
    ...createSecondaryReadings("jitter", udp?.jitter_ms, "ms"),
    ...(udp?.packets === undefined
      ? []
      : createSuccessRate(udp.packets - udp.lost_packets, udp.packets, "packets")),
  ]);
}

export const iperf3Reader: Reader = {
  name: "iperf3",
  usage: "Run the client with --json.",
  detects: (text) => SIGNATURE.test(text),
  read: (text) => readDocuments(text, SIGNATURE, reportSchema).flatMap(readReport),
};
