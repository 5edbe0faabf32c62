"""The parts of the workbook reader: file formats, number formats, and the layout of a sheet."""
