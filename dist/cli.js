#!/usr/bin/env node
"use strict";Object.defineProperty(exports,Symbol.toStringTag,{value:`Module`});let e=require("node:util");const t=require("./chunks/supervise.js"),n={error:`red`,warning:`yellow`,notice:`cyan`},r={ready:`green`,failed:`red`,suspended:`red`,retrying:`yellow`,blocked:`dim`},i=`\r\x1B[K`,a=4e3,o={"+":`green`,"-":`red`,"@":`cyan`},s=t=>t.isTTY&&t.hasColors()?(t,n)=>(0,e.styleText)(t,n,{validateStream:!1}):(e,t)=>t;function c(e){if(!e.isTTY||process.env.TERM===`dumb`)return t.Z(t=>e.write(`${t}
`));let n=s(e),a=t.Z((t,a)=>{let o=a&&r[a];e.write(`${i}${o?n(o,t):t}
`)}),o=()=>[],c=0,l=setInterval(()=>{let r=o(),a=r.length>0?`Waiting for ${t.X(r,1)}`:`Checking`,s=t.wn(t.hn(`${`⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏`[c++%10]} ${a}`),(e.columns||80)-1);e.write(`${i}${n(`dim`,s)}`)},200).unref();return{...a,awaiting(e){o=e},stop(){a.stop(),clearInterval(l),e.write(i)}}}function l(e,n,r){let{lead:i,rest:a}=t.Y(e,n),o=e.verdict===`pass`,s=t.pn(e.files),c=[...e.gates.map(f),...s?[r(`dim`,s)]:[],`${r(`bold`,r(o?`green`:`red`,`${o?`PASS`:`FAIL`} ${i}:`))} ${t.hn(a)}`],l=e.findings.map(t=>d(t,e,r));return`${[t.tt(e).join(`
`),...u(e,r),...l,c.join(`
`)].filter(Boolean).join(`

`)}
`}function u(e,n){let r=t.q(e).filter(({action:e})=>e!==`deleted`),i=r.slice(0,50).map(r=>{let{lines:i,cut:s}=t.K(r.diff,4e3),c=t.fn(r,e.clusters),l=`${t.On(r.object)} ${t.$(r,e)}${c&&` (clusters: ${c})`}`;return[n(`bold`,t.wn(t.hn(l),a)),...i.map(e=>`  | ${n(o[e.charAt(0)]??`dim`,e)}`),...s?[`  ${s} --json prints the whole.`]:[]].join(`
`)}),s=r.length-i.length;return s>0?[...i,`--json prints ${t.Sn(s,`more difference`)}.`]:i}function d(e,r,i){let{severity:o,code:s,location:c,evidence:l=[],blocked:u=[],running:d,advice:f}=e,{heading:p,body:m}=t.mn(e),h=t.fn(e,r.clusters),g=e=>`  ${t.wn(t.hn(e),a)}`;return[`${i(n[o],`${o}:`)} ${i(`bold`,t.hn(p))} ${i(`dim`,`[${s}]`)}`,c&&i(`cyan`,g(`at ${t._n(c)}`)),h&&g(`Clusters: ${h}`),m&&g(m),...l.map(e=>i(`dim`,g(`> ${e}`))),...t.gn(e).map(e=>i(`dim`,`  | ${e}`)),u.length>0&&g(`Blocked: ${t.Tn(u,20)}`),d&&g(`Running now: ${t.yn(e)}`),f&&g(`Next: ${f}`)].filter(Boolean).join(`
`)}const f=({location:e,ageDays:n,warnsOn:r,warnDays:i,failsOn:a,failDays:o})=>t.hn(`Gate at ${t._n(e)}: on for ${t.Sn(n,`day`)}, warns from ${r} (day ${i}), fails from ${a} (day ${o})`),p=/* @__PURE__ */ new Map([[`-h`,`--help`],[`-v`,`--version`],[`-V`,`--version`]]),m=e=>e===t.k||e===t.A||e===t.N,h=e=>t.N.parse(e??``)===!0;function g(n,r){let i=n.map(e=>p.get(e)??e),{tokens:a}=(0,e.parseArgs)({args:i,strict:!1,tokens:!0}),o={},s;for(let e=0;e<a.length;e++){let n=a[e];if(n?.kind===`positional`&&(s??=`The argument ${JSON.stringify(n.value)} belongs to no flag.`),n?.kind!==`option`)continue;let i=a[e+1],c=n.value;if(c===void 0&&i?.kind===`positional`&&(c=i.value,e++),!Object.hasOwn(r,n.name)){s??=`There is no flag ${n.rawName}.`;continue}let l=n.name,{value:u}=r[l];c===void 0&&!m(u)?s??=`The flag --${l} needs a value. It accepts ${u.accepts}.`:(u===t.N&&c!==void 0&&t.N.parse(c)===void 0&&(s??=`The flag --${l} takes no value, but is followed by ${JSON.stringify(c)}.`,c=void 0),o[l]=u.repeatable&&o[l]?`${o[l]}
${c}`:c??`true`)}return s?{flags:o,error:new t.T(`input-invalid`,s,`Run flux-deploy-gate --help to see the flags.`)}:{flags:o}}const _={json:{value:t.N,help:`Print the JSON report instead of text`},help:{value:t.N,help:`Show this help`},version:{value:t.N,help:`Show the version`}},v={kind:{value:t.M(`kind`,`the kind of a Flux object`),default:`Kustomization`,help:`Kind of the object that failed`},reason:{value:t.M(`reason`,`the reason of a condition`),help:`Reason of its Ready condition`},"retry-also":t.E[`retry-also`],json:{value:t.N,help:`Print JSON instead of text`},help:_.help};function y(e){return Object.entries(e).map(([e,{value:t,help:n,default:r}])=>`  --${e}${t.placeholder&&(m(t)?` [${t.placeholder}]`:` <${t.placeholder}>`)}${r?`  (default: ${r})`:``}
        ${n}`).join(`
`)}const b=()=>`Says whether a change really deployed after a Flux reconcile.

Usage:
  flux-deploy-gate [flags]
  flux-deploy-gate explain --kind <kind> --reason <reason> [--json] < message

Examples:
  flux-deploy-gate --checks files     Check this folder, with no cluster
  flux-deploy-gate --checks render    Show what this branch would change, with no cluster
  flux-deploy-gate --checks rehearse  Try this folder against the cluster
  flux-deploy-gate --context prod     Judge the deploy of HEAD

Checks:
  files      gates, labels, delete-policies, unreferenced
  cluster    reconcile, prune, rollout, retired
  (no group) render, rehearse

Flags (a list takes commas, or its flag several times):
${y({...t.E,..._})}

Exit codes: 0 pass, 1 fail, 2 bad usage or set-up.
`,x=()=>`Says whether a Flux failure is transient, real or waiting, and what to do.

Usage:
  flux-deploy-gate explain --kind <kind> --reason <reason> [--json] < message

Flags:
${y(v)}
`;async function S(e){if(e[0]===`explain`)return(await Promise.resolve().then(()=>require("./chunks/explain.js"))).explain(e.slice(1));let{flags:n,error:r}=g(e,{...t.E,..._});if(h(n.help)||h(n.version))return process.stdout.write(h(n.help)?b():`0.1.0
`),0;let i=t.w(n),a=t.h(process.cwd()),o=await t.t({...i,error:r??i.error},a,c(process.stderr));if(h(n.json))process.stdout.write(`${t.bn(o)}
`);else{let e=r||i.error?process.stderr:process.stdout;e.write(l(o,a.mergeGroup!==void 0,s(e)))}return o.verdict===`pass`?0:o.failureClass===`usage`?2:1}t.n(()=>S(process.argv.slice(2))),exports.a=s,exports.i=g,exports.n=x,exports.r=h,exports.t=v;