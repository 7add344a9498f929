package kernel

// instructionSet is what the kernels may use. Each architecture numbers its own
// from 1, and a processor that has one has those before it.
type instructionSet int

const plainGo instructionSet = 0

// inUse is changed only by tests.
var inUse = bestInstructionSet()

func (s instructionSet) String() string { return instructionSetNames[s] }
