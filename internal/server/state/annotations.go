package state

import (
	storedv1 "github.com/heddle-sched/heddle/internal/proto/heddle/stored/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// Annotated replaces the annotations of an app that has not finished.
func (r *Recorder) Annotated(a *App, annotations model.Annotations) {
	r.setAnnotations(a, annotations)
	r.keep(a, appKey(a.ID, annotationsPart), &storedv1.Annotations{Annotations: annotations})
}

// setAnnotations counts the difference towards the app's size, which has the job's own already.
func (r *Recorder) setAnnotations(a *App, annotations model.Annotations) {
	r.grow(a, textCopies*(annotations.Size()-a.Annotations.Size())+mapMemory(len(annotations))-mapMemory(len(a.Annotations)))
	a.Annotations = annotations
}
