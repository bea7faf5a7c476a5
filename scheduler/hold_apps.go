package scheduler

// A holder that has yet to run also needs a place under each limit on running apps. Otherwise a later
// app could take the last one, and keep it past the planned start.

// appPlaces yields where such a place is held, for each limit that the app is under.
func (a *app) appPlaces(yield func(holder *AskID) bool) {
	for u := a.userUsage; u != nil && u.queue.limitsApps; u = u.parent {
		spec := u.queue.Spec
		if spec.MaxRunningApps != nil && !yield(&u.queue.placeHolder) || spec.Users.MaxRunningApps != nil && !yield(&u.placeHolder) {
			return
		}
	}
}

// placesOf counts the places that the ask's app needs: those that nobody holds, its own, and others'.
func (k *ask) placesOf() (free, own, others int) {
	for holder := range k.app.appPlaces {
		switch {
		case k.app.hasRun():
		case *holder == AskID{}:
			free++
		case holder.App == k.app.id:
			own++
		default:
			others++
		}
	}
	return free, own, others
}

func (k *ask) holdsAPlace() bool {
	_, own, _ := k.placesOf()
	return own > 0
}

func (k *ask) takePlaces() {
	for holder := range k.app.appPlaces {
		if *holder == (AskID{}) && !k.app.hasRun() {
			*holder = k.id()
		}
	}
}

// dropPlaces looks at every level, since a reload may have lifted a limit.
func (a *app) dropPlaces(isGone func(holder AskID) bool) {
	for u := a.userUsage; u != nil; u = u.parent {
		for _, holder := range [...]*AskID{&u.placeHolder, &u.queue.placeHolder} {
			if isGone(*holder) {
				*holder = AskID{}
			}
		}
	}
}

// heldPlace returns a limit on running apps under which the last place is held for another app. A
// borrower may use it if its app ends when it does.
func (k *ask) heldPlace(b *borrower) limit {
	a := k.app
	if !a.leaf.limitsApps || a.hasRun() || k.claims > 0 {
		return limit{}
	}
	isWholeApp := !a.driven && a.PendingContainers()+a.withheld == k.need().tasks
	kept := func(holder AskID) int {
		if holder == (AskID{}) || holder.App == a.id || b != nil && isWholeApp && b.mayUseLimitOf(holder) {
			return 0
		}
		return 1
	}
	for u := a.userUsage; u != nil && u.queue.limitsApps; u = u.parent {
		if l := u.overRunningApps(u.queue.AppsRunning()+kept(u.queue.placeHolder), u.AppsRunning()+kept(u.placeHolder)); l.binds() {
			return l
		}
	}
	return limit{}
}
