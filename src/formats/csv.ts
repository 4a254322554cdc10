import { findNameColumns, readMeasurements } from "./measurements.ts";
import type { Reader } from "./reader.ts";

const VALUE_HEADING = /(?:^|[,;\t])[ "]{0,20}value(?: ?[([][^\n()[\]]{0,40}[)\]])?[ "]{0,20}(?:[,;\t]|$)/im;

export const csvReader: Reader = {
  name: "csv",
  detects: (text) => VALUE_HEADING.test(text) && findNameColumns(text).length > 0,
  read: (text) =>
    readMeasurements(text, { isMetricList: true }).map(({ name, value, unit, better, role, parameters }) => ({
      name,
      value,
      unit,
      better,
      role,
      ...(parameters && { parameters }),
    })),
};
