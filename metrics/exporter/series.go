package exporter

import (
	"slices"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler"
)

type series struct {
	desc *prometheus.Desc
	kind prometheus.ValueType
}

// figureSeries export one figure for every kind of resource.
type figureSeries struct{ cpu, memory, other series }

// usageSeries are those that queues and users both have.
type usageSeries struct {
	pending, allocated, available                                figureSeries
	pendingContainers, allocatedContainers                       series
	apps, appsSubmitted, appsFinished                            series
	containersAllocated, containersReleased, containersPreempted series
}

// family declares series with a prefix and labels in common.
type family struct {
	descs  *[]*prometheus.Desc
	prefix string
	labels []string
}

func (f family) series(kind prometheus.ValueType, name, help string, labels ...string) series {
	desc := prometheus.NewDesc(f.prefix+name, help, slices.Concat(f.labels, labels), nil)
	*f.descs = append(*f.descs, desc)
	return series{desc: desc, kind: kind}
}

func (f family) gauge(name, help string, labels ...string) series {
	return f.series(prometheus.GaugeValue, name, help, labels...)
}

func (f family) counter(name, help string, labels ...string) series {
	return f.series(prometheus.CounterValue, name, help, labels...)
}

func (f family) amounts(name, help string) figureSeries {
	return figureSeries{
		cpu:    f.gauge(name+"_cpu_cores", help+": cpu."),
		memory: f.gauge(name+"_memory_bytes", help+": memory."),
		other:  f.gauge(name+"_resource", help+": other kinds.", "resource"),
	}
}

func (f family) amountSeconds(name, help string) figureSeries {
	return figureSeries{
		cpu:    f.counter(name+"_cpu_core_seconds_total", help+": cpu."),
		memory: f.counter(name+"_memory_byte_seconds_total", help+": memory."),
		other:  f.counter(name+"_resource_seconds_total", help+": other kinds.", "resource"),
	}
}

func (f family) usage(available string) usageSeries {
	return usageSeries{
		pending:             f.amounts("pending", "Asked for, and not granted"),
		allocated:           f.amounts("allocated", "Held by live containers and their executors"),
		available:           f.amounts("available", available),
		pendingContainers:   f.gauge("pending_containers", "Containers asked for, and not granted."),
		allocatedContainers: f.gauge("allocated_containers", "Live containers."),
		apps:                f.gauge("apps", "Apps that have not finished, by state.", "state"),
		appsSubmitted:       f.counter("apps_submitted_total", "Apps admitted."),
		appsFinished:        f.counter("apps_finished_total", "Apps that have finished, by outcome.", "outcome"),
		containersAllocated: f.counter("containers_allocated_total", "Containers granted."),
		containersReleased:  f.counter("containers_released_total", "Containers that have ended."),
		containersPreempted: f.counter("containers_preempted_total", "Containers that were preempted."),
	}
}

// row writes the samples of one queue, or of one user in it.
type row struct {
	metrics chan<- prometheus.Metric
	kinds   *[resource.MaxKinds]resource.Name
	labels  []string
}

func (r row) of(labels ...string) row {
	r.labels = append(labels, "")[:len(labels)] // With room for one more, put allocates nothing.
	return r
}

func (r row) put(s series, value float64, label ...string) {
	metric, err := prometheus.NewConstMetric(s.desc, s.kind, value, append(r.labels, label...)...)
	if err != nil {
		metric = prometheus.NewInvalidMetric(s.desc, err)
	}
	r.metrics <- metric
}

func (r row) figures(s figureSeries, figures *scheduler.Figures) {
	for k, kind := range r.kinds {
		switch kind {
		case "":
		case resource.CPU:
			r.put(s.cpu, figures[k])
		case resource.Memory:
			r.put(s.memory, figures[k])
		default:
			r.put(s.other, figures[k], string(kind))
		}
	}
}

func (r row) usage(s *usageSeries, u *scheduler.Usage, hasAvailable bool) {
	r.figures(s.pending, &u.Pending)
	r.figures(s.allocated, &u.Allocated)
	if hasAvailable {
		r.figures(s.available, &u.Available)
	}
	r.put(s.pendingContainers, float64(u.PendingContainers))
	r.put(s.allocatedContainers, float64(u.AllocatedContainers))
	r.put(s.apps, float64(u.AppsPending), string(scheduler.AppPending))
	r.put(s.apps, float64(u.AppsRunning), string(scheduler.AppRunning))
	r.put(s.appsSubmitted, float64(u.AppsSubmitted))
	r.put(s.appsFinished, float64(u.AppsSucceeded), string(scheduler.AppSucceeded))
	r.put(s.appsFinished, float64(u.AppsFailed), string(scheduler.AppFailed))
	r.put(s.appsFinished, float64(u.AppsKilled), string(scheduler.AppKilled))
	r.put(s.containersAllocated, float64(u.ContainersAllocated))
	r.put(s.containersReleased, float64(u.ContainersReleased))
	r.put(s.containersPreempted, float64(u.ContainersPreempted))
}
