// What viz/flow.py sends.

interface FlowHeader {
  /** By layer and step. Empty when there is a reason. */
  lens: Candidate[][];
  whyNoLens: string;
  temperatures: number[];
}
