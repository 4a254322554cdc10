import type { FlameGraph } from "../../report-data.ts";
import { readData } from "../dom.ts";
import { drawFlameGraph } from "./graph.ts";
import "./flame-graph.css";

// Runs after the report's script, which leaves a container for each graph.
for (const container of document.querySelectorAll<HTMLElement>(".flame-graph"))
  drawFlameGraph(container, readData<FlameGraph>(container.id));
