package shares_test

import (
	"testing"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/shares"
	"github.com/heddle-sched/heddle/scheduler/vec"
)

func tree(t *testing.T, text string, cluster vec.Portion) (root *shares.Division, children []*shares.Division, promised vec.Portion) {
	t.Helper()
	cfg, err := config.Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	root, kinds := &shares.Division{}, vec.BuiltInKinds()
	root.Configure(cfg.Root)
	root.ResolveMax(&kinds, &cluster)
	root.Share, root.Entitlement = root.Max, root.Max
	for _, spec := range cfg.Root.Children {
		child := &shares.Division{}
		child.Configure(spec)
		children = append(children, child)
	}
	return root, children, root.Divide(&kinds, children)
}

func expect(t *testing.T, what string, got, want vec.Portion) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

func TestGuaranteesShrinkProRataAndCoverTheKindsThatTheyLeaveOut(t *testing.T) {
	_, children, promised := tree(t, "root: {queues: {a: {guarantee: {cpu: 12}}, b: {guarantee: {cpu: 4}}}}", vec.Portion{8000, 100})
	expect(t, "the promise", promised, vec.Portion{16000})
	expect(t, "a's share", children[0].Share, vec.Portion{6000, 75})
	expect(t, "b's share", children[1].Share, vec.Portion{2000, 25})
}

func TestAQueueBorrowsWhatItsSiblingLeavesButReclaimsOnlyItsShare(t *testing.T) {
	root, children, _ := tree(t, "root: {queues: {a: {guarantee: 25%}, b: {guarantee: 75%}}}", vec.Portion{100})
	nothing := shares.Holding{Allocated: &resource.Vector{}, Reserved: &resource.Vector{}}
	children[0].MeasureLeaf(nothing, &resource.Vector{500})
	children[1].MeasureLeaf(nothing, &resource.Vector{10})
	entitlements, _ := root.Entitle(children, nil)
	expect(t, "a's entitlement", entitlements[0], vec.Portion{90})
	children[0].Entitlement = entitlements[0]
	expect(t, "a's threshold", root.ClaimThreshold(children[0]), vec.Portion{25})
}

func TestAMaxOnOneKindBoundsTheDemandForThoseAskedWithIt(t *testing.T) {
	root, children, _ := tree(t, "root: {max: {gpu: 2}, queues: {a: {}}}", vec.Portion{100, 0, 8})
	nothing := shares.Holding{Allocated: &resource.Vector{}, Reserved: &resource.Vector{}}
	children[0].Max[vec.GPU] = 8
	children[0].MeasureLeaf(nothing, &resource.Vector{80, 0, 8})
	root.MeasureParent(nothing, children)
	expect(t, "the parent's demand", root.Demand, vec.Portion{20, 0, 2})
}
