package cli

import "context"

// Run runs one heddle command line, without the program's name, and returns its exit status.
func Run(ctx context.Context, args []string, streams Streams) int {
	return execute(ctx, newRoot(), args, streams)
}
