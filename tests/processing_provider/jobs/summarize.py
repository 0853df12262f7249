def job(site, run, folder):
    piles = run("fuels", INPUT=site["REFERENCE"], OUTPUT=folder / "fuels.gpkg")["OUTPUT"]
    outputs = dict.fromkeys(("OUTPUT", "WORKBOOK", "REPORT"), "TEMPORARY_OUTPUT")
    return {"INPUT": piles, "UNITS": site["UNITS"], "CHM": site["CHM"], **outputs}
