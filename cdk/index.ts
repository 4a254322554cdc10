export { Noisegate, type NoisegateProps } from "./noisegate.ts";
