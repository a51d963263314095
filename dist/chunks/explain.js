"use strict";let e=require("node:stream/consumers");const t=require("./supervise.js"),n=require("./failure.js"),r=require("../cli.js"),i=[`Kustomization`,`HelmRelease`,`HelmChart`,`HelmRepository`,`ArtifactGenerator`,...t.O],a={real:`red`,transient:`yellow`,waiting:`cyan`};function o(e){return process.stderr.write(`error: ${t.hn(e)}
Run flux-deploy-gate explain --help to see the flags.
`),2}exports.explain=async function(s){let{stdin:c,stdout:l}=process,{flags:u,error:d}=r.i(s,r.t);if(r.r(u.help))return l.write(r.n()),0;if(d)return o(d.message);let f=c.isTTY?``:t.C(await(0,e.buffer)(c)).replaceAll(`\r
`,`
`).trim(),p=u.reason?.trim()??``;if(!f&&!p)return o(`There is nothing to explain. Pipe the failure message to standard input.`);let m=u.kind?.trim()||r.t.kind.default,h=i.find(e=>e.toLowerCase()===m.toLowerCase())??m,g=n.t({kind:h,reason:p,message:f},t.j.parse(u[`retry-also`]??``));if(r.r(u.json))l.write(`${t.bn(g)}
`);else{let e=r.a(l)(a[g.class],`${g.class} (${g.cause}):`);l.write(`${e} ${t.hn(g.summary)}
Next: ${t.hn(g.advice)}
`)}return 0};