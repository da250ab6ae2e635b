// The frames that every view is made of.
import { ChevronRight, type LucideIcon } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import { Exact, inLine } from "./exact";

interface ViewProps {
  title: string;
  /** The views above this one, as label and address. */
  trail?: [string, string][];
  badge?: ComponentChildren;
  about?: ComponentChildren;
  actions?: ComponentChildren;
  children: ComponentChildren;
}

export function View({ title, trail = [], badge, about, actions, children }: ViewProps) {
  const heading = useRef<HTMLHeadingElement>(null);
  useEffect(() => {
    document.title = `${inLine(title)} · outboxd`;
  }, [title]);
  // As after a page load, the keyboard and screen readers start at the top of a new view.
  useLayoutEffect(() => {
    heading.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, []);

  return (
    <>
      <header class="view-head">
        <div class="view-title">
          {trail.length > 0 && (
            <nav class="trail" aria-label="Breadcrumb">
              {trail.map(([label, href]) => (
                <a key={href} href={href}>
                  <Exact text={label} /> <ChevronRight />
                </a>
              ))}
            </nav>
          )}
          <div class="row">
            <h1 ref={heading} tabIndex={-1}>
              <Exact text={title} />
            </h1>
            {badge}
          </div>
          {about && <p class="muted">{about}</p>}
        </div>
        {actions && <div class="row">{actions}</div>}
      </header>
      {children}
    </>
  );
}

export function Card(props: { title?: ComponentChildren; actions?: ComponentChildren; children: ComponentChildren }) {
  return (
    <section class="card">
      {props.title && (
        <header class="card-head">
          <h2>{props.title}</h2>
          {props.actions && <div class="row">{props.actions}</div>}
        </header>
      )}
      {props.children}
    </section>
  );
}

export function Empty(props: { icon: LucideIcon; title: string; children?: ComponentChildren }) {
  return (
    <div class="empty">
      <props.icon />
      <strong>{props.title}</strong>
      {props.children && <p class="muted">{props.children}</p>}
    </div>
  );
}

/** Labelled values. Those that are null or undefined are left out. */
export function Facts({ facts, look = "facts" }: { facts: [string, ComponentChildren][]; look?: "facts" | "figures" }) {
  return (
    <dl class={look}>
      {facts
        .filter(([, value]) => value != null)
        .map(([label, value]) => (
          <div key={label}>
            <dt>{label}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}
