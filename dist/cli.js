#!/usr/bin/env node
"use strict";Object.defineProperty(exports,Symbol.toStringTag,{value:`Module`});let e=require("node:util");const t=require("./chunks/supervise.js"),n={error:`red`,warning:`yellow`,notice:`cyan`},r={ready:`green`,failed:`red`,suspended:`red`,retrying:`yellow`,blocked:`dim`},i=`\r\x1B[K`,a=t=>t.isTTY&&t.hasColors()?(t,n)=>(0,e.styleText)(t,n,{validateStream:!1}):(e,t)=>t;function o(e){if(!e.isTTY||process.env.TERM===`dumb`)return t.U(t=>e.write(`${t}
`));let n=a(e),o=t.U((t,a)=>{let o=a&&r[a];e.write(`${i}${o?n(o,t):t}
`)}),s=()=>[],c=0,l=setInterval(()=>{let r=s(),a=r.length>0?`Waiting for ${t.H(r,1)}`:`Checking`,o=t.ct(t.tt(`${`⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏`[c++%10]} ${a}`),(e.columns||80)-1);e.write(`${i}${n(`dim`,o)}`)},200).unref();return{...o,awaiting(e){s=e},stop(){o.stop(),clearInterval(l),e.write(i)}}}function s(e,n,r){let{lead:i,rest:a}=t.V(e,n),o=e.verdict===`pass`,s=t.et(e.files),u=[...e.gates.map(l),...s?[r(`dim`,s)]:[],`${r(`bold`,r(o?`green`:`red`,`${o?`PASS`:`FAIL`} ${i}:`))} ${t.tt(a)}`],d=e.findings.map(e=>c(e,r));return`${[t.K(e).join(`
`),...d,u.join(`
`)].filter(Boolean).join(`

`)}
`}function c(e,r){let{severity:i,code:a,title:o,location:s,message:c,evidence:l=[],blocked:u=[],running:d,advice:f}=e,p=e=>`  ${t.ct(t.tt(e),4e3)}`;return[`${r(n[i],`${i}:`)} ${r(`bold`,t.tt(t.at(o)))} ${r(`dim`,`[${a}]`)}`,s&&r(`cyan`,p(`at ${t.nt(s)}`)),p(c),...l.map(e=>r(`dim`,p(`> ${e}`))),u.length>0&&p(`Blocked: ${t.lt(u,20)}`),d&&p(`Running now: ${t.$[d]}`),f&&p(`Next: ${f}`)].filter(Boolean).join(`
`)}const l=({location:e,ageDays:n,warnsOn:r,warnDays:i,failsOn:a,failDays:o})=>t.tt(`Gate at ${t.nt(e)}: on for ${t.ot(n,`day`)}, warns from ${r} (day ${i}), fails from ${a} (day ${o})`),u=/* @__PURE__ */ new Map([[`-h`,`--help`],[`-v`,`--version`],[`-V`,`--version`]]),d=e=>e===t.E||e===t.D||e===t.A,f=e=>t.A.parse(e??``)===!0;function p(n,r){let i=n.map(e=>u.get(e)??e),{tokens:a}=(0,e.parseArgs)({args:i,strict:!1,tokens:!0}),o={},s;for(let e=0;e<a.length;e++){let n=a[e];if(n?.kind===`positional`&&(s??=`The argument ${JSON.stringify(n.value)} belongs to no flag.`),n?.kind!==`option`)continue;let i=a[e+1],c=n.value;if(c===void 0&&i?.kind===`positional`&&(c=i.value,e++),!Object.hasOwn(r,n.name)){s??=`There is no flag ${n.rawName}.`;continue}let l=n.name,{value:u}=r[l];c===void 0&&!d(u)?s??=`The flag --${l} needs a value. It accepts ${u.accepts}.`:(u===t.A&&c!==void 0&&t.A.parse(c)===void 0&&(s??=`The flag --${l} takes no value, but is followed by ${JSON.stringify(c)}.`,c=void 0),o[l]=u.repeatable&&o[l]?`${o[l]}
${c}`:c??`true`)}return s?{flags:o,error:new t.S(`input-invalid`,s,`Run flux-deploy-gate --help to see the flags.`)}:{flags:o}}const m={json:{value:t.A,help:`Print the JSON report instead of text`},help:{value:t.A,help:`Show this help`},version:{value:t.A,help:`Show the version`}},h={kind:{value:t.k(`kind`,`the kind of a Flux object`),default:`Kustomization`,help:`Kind of the object that failed`},reason:{value:t.k(`reason`,`the reason of a condition`),help:`Reason of its Ready condition`},"retry-also":t.C[`retry-also`],json:{value:t.A,help:`Print JSON instead of text`},help:m.help};function g(e){return Object.entries(e).map(([e,{value:t,help:n,default:r}])=>`  --${e}${t.placeholder&&(d(t)?` [${t.placeholder}]`:` <${t.placeholder}>`)}${r?`  (default: ${r})`:``}
        ${n}`).join(`
`)}const _=()=>`Says whether a change really deployed after a Flux reconcile.

Usage:
  flux-deploy-gate [flags]
  flux-deploy-gate explain --kind <kind> --reason <reason> [--json] < message

Examples:
  flux-deploy-gate --checks files     Check this folder, with no cluster
  flux-deploy-gate --checks rehearse  Try this folder against the cluster
  flux-deploy-gate --context prod     Judge the deploy of HEAD

Checks:
  files      gates, labels, delete-policies, unreferenced
  cluster    reconcile, prune, rollout, retired
  (no group) rehearse

Flags (a list takes commas, or its flag several times):
${g({...t.C,...m})}

Exit codes: 0 pass, 1 fail, 2 bad usage or set-up.
`,v=()=>`Says whether a Flux failure is transient, real or waiting, and what to do.

Usage:
  flux-deploy-gate explain --kind <kind> --reason <reason> [--json] < message

Flags:
${g(h)}
`;async function y(e){if(e[0]===`explain`)return(await Promise.resolve().then(()=>require("./chunks/explain.js"))).explain(e.slice(1));let{flags:n,error:r}=p(e,{...t.C,...m});if(f(n.help)||f(n.version))return process.stdout.write(f(n.help)?_():`0.1.0
`),0;let i=t.x(n),c=t.p(process.cwd()),l=await t.t({...i,error:r??i.error},c,o(process.stderr));if(f(n.json))process.stdout.write(`${t.it(l)}
`);else{let e=r||i.error?process.stderr:process.stdout;e.write(s(l,c.mergeGroup!==void 0,a(e)))}return l.verdict===`pass`?0:l.failureClass===`usage`?2:1}t.n(()=>y(process.argv.slice(2))),exports.a=a,exports.i=p,exports.n=v,exports.r=f,exports.t=h;