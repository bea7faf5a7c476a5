package exporter

import (
	"runtime"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"google.golang.org/grpc/codes"
)

// ReloadResult is what became of reading the queue file again.
type ReloadResult string

// The results.
const (
	Applied   ReloadResult = "applied"
	Unchanged ReloadResult = "unchanged"
	Refused   ReloadResult = "refused"
)

// Service holds the metrics of the server itself. Its methods are safe for concurrent use.
type Service struct {
	rpcs        *prometheus.CounterVec
	rpcDuration *prometheus.HistogramVec
	streams     *prometheus.GaugeVec

	leader, epoch, missingNodes prometheus.Gauge
	commits                     prometheus.Histogram
	storeErrors, throttled      prometheus.Counter

	throttledReads *prometheus.CounterVec
	memory         *memoryCollector

	turns   prometheus.Histogram
	backlog prometheus.Gauge

	reloads                         *prometheus.CounterVec
	configVersion, configLoaded     prometheus.Gauge
	configRefused, configSuperseded prometheus.Gauge

	audits        *prometheus.CounterVec
	auditProblems prometheus.Gauge

	expiredNodes, expiredApps, slowPeers, observed, internalErrors prometheus.Counter
}

// NewService registers the server's metrics, with those of the Go runtime and of the process.
func NewService(registry prometheus.Registerer, version, commit string) *Service {
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	with := promauto.With(prometheus.WrapRegistererWithPrefix(namespace+"_", registry))
	counter := func(name, help string) prometheus.Counter {
		return with.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	counters := func(name, help string, labels ...string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	gauge := func(name, help string) prometheus.Gauge {
		return with.NewGauge(prometheus.GaugeOpts{Name: name, Help: help})
	}
	gauges := func(name, help string, labels ...string) *prometheus.GaugeVec {
		return with.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, labels)
	}
	seconds := func(name, help string) prometheus.HistogramOpts {
		return prometheus.HistogramOpts{Name: name, Help: help, Buckets: []float64{
			.0001, .00025, .0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 10,
		}}
	}

	gauges("build_info", "Always 1; the labels describe the build.", "version", "commit", "goversion").
		WithLabelValues(version, commit, runtime.Version()).Set(1)
	s := &Service{
		rpcs:        counters("rpc_requests_total", "Calls and streams that have ended, by gRPC status.", "method", "code"),
		rpcDuration: with.NewHistogramVec(seconds("rpc_duration_seconds", "Time taken by unary calls."), []string{"method"}),
		streams:     gauges("rpc_streams", "Streams that are open.", "method"),

		leader:       gauge("leader", "1 while this server leads."),
		epoch:        gauge("epoch", "The epoch of this server's latest term as leader."),
		missingNodes: gauge("recovery_missing_nodes", "Nodes that have not reported since this server began to lead."),
		commits:      with.NewHistogram(seconds("store_commit_duration_seconds", "Time taken to store one group of changes.")),
		storeErrors:  counter("store_errors_total", "Times that this server stopped leading, or could not begin to, because of its store."),
		throttled:    counter("submissions_throttled_total", "Submissions that were turned away by the rate limit."),

		memory:         newMemoryCollector(),
		throttledReads: counters("reads_throttled_total", "Times that a read was delayed or refused, because its caller had used up its allowance.", "kind"),

		turns:   with.NewHistogram(seconds("loop_turn_duration_seconds", "Time taken by one turn of the scheduling loop.")),
		backlog: gauge("loop_backlog_commands", "Commands that were still waiting at the end of the last turn."),

		reloads:          counters("config_reloads_total", "Times that the queue file was read again, by result.", "result"),
		configRefused:    gauge("config_refused", "1 while the queue file on disk is refused, and so is not in force."),
		configSuperseded: gauge("config_superseded", "1 while the queue file on disk gives way to a config that came from elsewhere."),
		configVersion:    gauge("config_version", "The version of the config in force."),
		configLoaded:     gauge("config_applied_timestamp_seconds", "When the config in force was applied."),

		audits:        counters("audits_total", "Audits, by result.", "result"),
		auditProblems: gauge("audit_problems", "Problems that the last audit found."),

		expiredNodes:   counter("nodes_expired_total", "Nodes that were given up for their silence."),
		expiredApps:    counter("apps_expired_total", "Driven apps that failed for their silence."),
		slowPeers:      counter("slow_streams_dropped_total", "Streams that were dropped because their peer did not read them."),
		observed:       counter("preemptions_observed_total", "Containers that would have been marked, in observe-only mode."),
		internalErrors: counter("internal_errors_total", "Faults in the server itself; its log has the details."),
	}
	registry.MustRegister(s.memory)
	// A series that is born at 1 shows no increase, so an alert would miss the first failure.
	for _, result := range []ReloadResult{Applied, Unchanged, Refused} {
		s.reloads.WithLabelValues(string(result))
	}
	s.audits.WithLabelValues("clean")
	s.audits.WithLabelValues("failed")
	return s
}

// Call counts a unary call.
func (s *Service) Call(method string, code codes.Code, took time.Duration) {
	s.rpcs.WithLabelValues(method, code.String()).Inc()
	s.rpcDuration.WithLabelValues(method).Observe(took.Seconds())
}

// StreamOpened counts a stream until StreamEnded.
func (s *Service) StreamOpened(method string) { s.streams.WithLabelValues(method).Inc() }

// StreamEnded counts the end of a stream.
func (s *Service) StreamEnded(method string, code codes.Code) {
	s.streams.WithLabelValues(method).Dec()
	s.rpcs.WithLabelValues(method, code.String()).Inc()
}

// Lead notes that a term has begun.
func (s *Service) Lead(epoch uint64) {
	s.leader.Set(1)
	s.epoch.Set(float64(epoch))
}

// StandBy notes that a term has ended.
func (s *Service) StandBy() {
	s.leader.Set(0)
	s.missingNodes.Set(0)
	s.Memory(0, 0)
}

// Missing notes how many nodes recovery still waits for.
func (s *Service) Missing(nodes int) { s.missingNodes.Set(float64(nodes)) }

// Commit counts a write to the store.
func (s *Service) Commit(took time.Duration) { s.commits.Observe(took.Seconds()) }

// StoreError counts a term that the store cut short.
func (s *Service) StoreError() { s.storeErrors.Inc() }

// Throttled counts a submission that came too soon.
func (s *Service) Throttled() { s.throttled.Inc() }

// ReadThrottled counts a read that had to wait, or was refused.
func (s *Service) ReadThrottled(kind string) { s.throttledReads.WithLabelValues(kind).Inc() }

// Turn counts a turn of the loop, after which backlog commands were waiting.
func (s *Service) Turn(took time.Duration, backlog int) {
	s.turns.Observe(took.Seconds())
	s.backlog.Set(float64(backlog))
}

// Reload counts a reading of the queue file.
func (s *Service) Reload(result ReloadResult) { s.reloads.WithLabelValues(string(result)).Inc() }

// Config notes the config that is in force, and why the queue file is not, if it is not.
func (s *Service) Config(version uint64, applied time.Time, refused, superseded bool) {
	flag := map[bool]float64{true: 1}
	s.configRefused.Set(flag[refused])
	s.configSuperseded.Set(flag[superseded])
	s.configVersion.Set(float64(version))
	s.configLoaded.Set(float64(applied.UnixMilli()) / 1000)
}

// Audit counts an audit.
func (s *Service) Audit(problems int) {
	s.auditProblems.Set(float64(problems))
	if problems == 0 {
		s.audits.WithLabelValues("clean").Inc()
	} else {
		s.audits.WithLabelValues("failed").Inc()
	}
}

// NodeExpired counts a node that was given up.
func (s *Service) NodeExpired() { s.expiredNodes.Inc() }

// AppExpired counts a driven app that fell silent.
func (s *Service) AppExpired() { s.expiredApps.Inc() }

// SlowPeer counts a stream that was dropped.
func (s *Service) SlowPeer() { s.slowPeers.Inc() }

// PreemptionObserved counts a container that observe-only mode spared.
func (s *Service) PreemptionObserved() { s.observed.Inc() }

// InternalError counts a fault in the server.
func (s *Service) InternalError() { s.internalErrors.Inc() }
